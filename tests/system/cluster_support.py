"""A coordinator with a real nats-server on loopback, and agents with homes of their own."""
import subprocess
from pathlib import Path

from local_slurm import free_port
from support import PROGRAM, Case, kill, until


def command_line(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return b""


class ClusterCase(Case):
    DEVICES = [{"kind": "here"}]
    TERMS = {"silence_seconds": 3, "lease_seconds": 3, "lease_share": 0.1}
    HOST = "127.0.0.1"

    def setUp(self):
        super().setUp()
        self.port = free_port()
        self.agents = {}
        self.make_cluster()

    def make_cluster(self):
        self.evenkeel("cluster", "init", "--listen", f"{self.HOST}:{self.port}")
        self.set_terms(**self.TERMS)

    def set_terms(self, **terms):
        path = self.home / "cluster.toml"
        kept = [line for line in path.read_text().splitlines() if line.split(" ")[0] not in terms]
        path.write_text("\n".join(kept + [f"{key} = {value}" for key, value in terms.items()]) + "\n")
        self.evenkeel("shutdown")

    def invite(self, name, *options):
        (self.folder / f"{name}.invite").write_text(self.output("cluster", "invite", name, *options))

    def launch(self, name, *options, home=None, before=(), slots=1, **env):
        folder = self.folder / f"home-{home or name}"
        folder.mkdir(exist_ok=True)
        (folder / "devices.toml").write_text(f'[[device]]\nkind = "there"\nslots = {slots}\n')
        with (folder / "log").open("ab") as log:
            agent = subprocess.Popen([*before, PROGRAM, "agent", "--join", f"{name}.invite", *options], cwd=self.folder,
                                     env=self.env | {"EVENKEEL_HOME": str(folder)} | env, stderr=log)
        self.addCleanup(self.end_agent, agent, home or name)
        self.agents[name] = agent
        return agent

    def join(self, name, *options, **details):
        if not (self.folder / f"{name}.invite").exists():
            self.invite(name)
        agent = self.launch(name, *options, **details)
        self.await_online(name)
        return agent

    def end_agent(self, agent, home):
        until(lambda: not kill(pids := self.processes(home=self.folder / f"home-{home}")) and not pids)
        agent.wait()

    def online(self, name):
        return any(device["online"] for device in self.json("devices") if device["machine"] == name)

    def await_online(self, name, wanted=True):
        until(lambda: self.online(name) == wanted, f"{name} to be online: {wanted}")

    def agent_log(self, name):
        return (self.folder / f"home-{name}" / "log").read_text()

    def server(self):
        return [pid for pid in self.processes() if b"nats-server" in command_line(pid)]
