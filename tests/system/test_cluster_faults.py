"""Frozen, killed and cut-off machines. The module runs itself in a network namespace, to have links to cut."""
import collections
import os
import random
import signal
import subprocess
import sys
import time
import unittest

from cluster_support import ClusterCase
from support import GATED, kill, stat_fields, until

HOLD = "touch {0}/started-$EVENKEEL_JOB-$$; until [ -e {0}/gate ]; do sleep 0.01; done"


def ip(*words, inside=()):
    subprocess.run([*inside, "/sbin/ip", *words], check=True)


def state_of(pid):
    return stat_fields(pid)[0]


class Inside(unittest.TestCase):
    def test_in_a_namespace(self):
        command = ["unshare", "-rn", sys.executable, "-B", "-m", "unittest", "-v", f"{__name__}.Faults"]
        self.assertEqual(subprocess.run(command).returncode, 0)


def load_tests(loader, tests, pattern):
    return loader.loadTestsFromTestCase(Inside)


class Faults(ClusterCase):
    HOST = "10.9.0.1"

    @classmethod
    def setUpClass(cls):
        ip("link", "set", "lo", "up")
        ip("link", "add", "hub", "type", "bridge")
        ip("addr", "add", f"{cls.HOST}/24", "dev", "hub")
        ip("link", "set", "hub", "up")

    def wire(self, name):
        """Makes a host with a link of that name, and returns the words that run a command on it."""
        holder = subprocess.Popen(["unshare", "-n", "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE,
                                  stdout=subprocess.PIPE)
        self.addCleanup(holder.communicate)
        holder.stdout.readline()
        inside = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
        ip("link", "add", f"to{name}", "type", "veth", "peer", "name", "eth", "netns", str(holder.pid))
        self.addCleanup(ip, "link", "del", f"to{name}")
        ip("link", "set", f"to{name}", "master", "hub", "up")
        ip("addr", "add", f"10.9.0.{ord(name)}/24", "dev", "eth", inside=inside)
        ip("link", "set", "eth", "up", inside=inside)
        return inside

    def started(self):
        return [int(path.name.split("-")[-1]) for path in self.folder.glob("started-*")]

    def test_a_frozen_agents_job_is_paused_rerun_and_overwrites_nothing(self):
        agent = self.join("a")
        self.submit("--on", "there", "--output", "out", ":::", HOLD.format(self.folder)
                    + "; echo $EVENKEEL_DEVICE >out")
        [first] = until(self.started)
        agent.send_signal(signal.SIGSTOP)
        self.join("b")
        until(lambda: len(self.started()) == 2)
        self.assertEqual(state_of(first), "T")
        self.open_gate()
        self.evenkeel("wait", "1")
        agent.send_signal(signal.SIGCONT)
        until(lambda: not os.path.exists(f"/proc/{first}"))
        self.await_online("a")
        self.assertEqual(self.lines("out"), ["b/there-0"])
        self.assertEqual([attempt["outcome"] for attempt in self.jobs()[0]["attempts"]], ["interrupted", "exited"])

    def test_an_outage_that_is_short_for_the_job_does_not_restart_it(self):
        # As if the job had run for days.
        self.set_terms(lease_share=100_000, lease_seconds=1, silence_seconds=2)
        self.join("a", before=self.wire("a"))
        self.submit("--on", "a", ":::", "echo early; " + HOLD.format(self.folder)
                    + f"; echo late; touch {self.folder}/ended")
        until(lambda: self.output("logs", "1.1") == "early\n")
        self.assertNotIn("out of touch", self.output("why", "1.1"))
        ip("link", "set", "toa", "down")
        self.await_online("a", False)
        until(lambda: "lost touch" in self.agent_log("a"))
        self.assertIn("a is out of touch", self.output("why", "1.1"))
        self.open_gate()
        self.await_files("ended")
        ip("link", "set", "toa", "up")
        self.evenkeel("wait", "1")
        self.assertEqual((len(self.jobs()[0]["attempts"]), self.output("logs", "1.1")), (1, "early\nlate\n"))

    def test_a_job_that_was_paused_goes_on_if_it_is_still_current(self):
        self.join("a")
        self.submit("--on", "a", ":::", HOLD.format(self.folder))
        [job] = until(self.started)
        coordinator = self.processes("coordinator")
        kill(coordinator, signal.SIGSTOP)
        until(lambda: state_of(job) == "T")
        kill(coordinator, signal.SIGCONT)
        self.open_gate()
        self.evenkeel("wait", "1")
        self.assertEqual(self.started(), [job])

    def test_a_transfer_that_fills_the_link_does_not_silence_the_agent(self):
        self.join("a", before=self.wire("a"))
        subprocess.run("/sbin/tc qdisc add dev toa root tbf rate 4mbit burst 16kb latency 2s".split(), check=True)
        (self.folder / "big").write_bytes(bytes(4_000_000))
        self.assertEqual(self.output("run", "--on", "a", "--input", "big", ":::", "wc -c <big"), "4000000\n")
        self.assertEqual(len(self.jobs()[0]["attempts"]), 1)
        self.assertNotIn("silent", (self.home / "evenkeel.log").read_text())

    def test_seeded_faults_leave_one_result_for_each_job(self):
        draw = random.Random(6)
        hosts = {name: self.wire(name) for name in "abc"}
        for name, inside in hosts.items():
            self.join(name, before=inside, slots=2)
        # The first job is held, so that the batch outlasts every fault.
        run = self.start("run", "--on", "there", "--joblog", "log",
                         f"[ {{}} != 0 ] || {{ {GATED}; }}; sleep 0.02; echo {{}}",
                         ":::", *map(str, range(2000)))

        def frozen(pids):
            kill(pids, signal.SIGSTOP)
            return lambda: kill(pids, signal.SIGCONT)

        def killed(name):
            self.agents[name].kill()
            self.agents[name].wait()
            return lambda: self.launch(name, before=hosts[name], slots=2)

        def cut(name):
            ip("link", "set", f"to{name}", "down")
            return lambda: ip("link", "set", f"to{name}", "up")

        faults = [killed, cut, lambda name: frozen([self.agents[name].pid]), lambda _: frozen(self.server()),
                  lambda _: frozen(self.processes("coordinator")), lambda _: kill(self.server()),
                  lambda _: kill(self.processes("coordinator"))] * 2
        draw.shuffle(faults)
        for fault in faults:
            goal = min(len(self.lines("log")) + draw.randrange(20, 60), 2000)
            until(lambda: len(self.lines("log")) >= goal)
            mend = fault(draw.choice("abc"))
            # The length of a fault is part of the seeded plan: some end within the lease, and some do not.
            time.sleep(draw.choice([0.1, 0.1, 4]) if mend else 0)
            if mend:
                mend()
        self.open_gate()
        output, _ = run.communicate()
        self.assertEqual((run.returncode, sorted(map(int, output.split()))), (0, list(range(2000))))
        accepted = collections.Counter(sum(a["outcome"] == "exited" for a in job["attempts"]) for job in self.jobs())
        self.assertEqual((accepted, len(self.lines("log"))), ({1: 2000}, 2001))
