"""Limits, clocks, stopped and killed processes, and what services and jobs inherit."""
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

from cluster_support import ClusterCase, command_line
from support import GATED, PROGRAM, Case, alive, kill, until

DAY = 86400


class Processes(Case):
    def test_a_low_limit_on_open_files_means_fewer_jobs_at_once(self):
        subprocess.run(["prlimit", "--nofile=64", PROGRAM, "devices"], env=self.env, capture_output=True, check=True)
        self.submit("-j", "100", "flock -s lock echo {}", ":::", *map(str, range(150)))
        self.assertIn(b"only 32 jobs can run at once", self.evenkeel("wait", "1").stderr)
        self.assertEqual([len(job["attempts"]) for job in self.jobs()], [1] * 150)

    def test_an_orphan_without_its_variables_is_gone_before_it_runs_again(self):
        job = "flock -n 9 || touch overlap; echo $$ >>pids; until [ -e gate ]; do sleep 0.01; done"
        self.submit(":::", f"exec env -i PATH=/usr/bin:/bin sh -c '{job}' 9>lock")
        self.addCleanup(self.open_gate)
        until(lambda: self.lines("pids"))
        self.kill_all("agent", "keeper")
        until(lambda: len(self.lines("pids")) == 2)
        self.assertEqual((alive(self.lines("pids")[0]), (self.folder / "overlap").exists()), (False, False))

    def test_a_stopped_coordinator_is_said_to_be(self):
        self.evenkeel("devices")
        [coordinator] = self.processes("coordinator")
        self.addCleanup(kill, [coordinator], signal.SIGCONT)
        kill([coordinator], signal.SIGSTOP)
        advice = f"'kill -CONT {coordinator}'"
        submit = self.start("submit", ":::", "true")
        self.assertIn(advice, self.output("doctor", status=1))
        self.assertIn(advice, self.refusal("status"))
        self.assertIn(advice.encode(), submit.stderr.readline())
        kill([coordinator], signal.SIGCONT)
        self.assertEqual(submit.stdout.read(), b"1\n")

    def test_services_do_not_keep_the_first_submitters_secrets(self):
        self.assertEqual(self.output("run", ":::", "echo $API_KEY", env={"API_KEY": "hunter2"}), "hunter2\n")
        self.assertGreaterEqual(len(services := self.processes()), 3)
        for pid in services:
            self.assertNotIn(b"hunter2", Path(f"/proc/{pid}/environ").read_bytes())

    def test_status_does_not_fail_on_a_batch_that_has_just_been_pruned(self):
        """Its connection passes through here, and is held until the prune is over."""
        for _ in range(2):
            self.evenkeel("run", ":::", "true")
        path = self.home / "socket"
        with socket.socket(socket.AF_UNIX) as listener, socket.socket(socket.AF_UNIX) as onward:
            path.rename(self.home / "real")
            listener.bind(str(path))
            listener.listen()
            status = self.start("status")
            with listener.accept()[0] as command:
                (self.home / "real").rename(path)
                request = command.recv(4096)
                self.evenkeel("history", "prune")
                onward.connect(str(path))
                while request:
                    onward.sendall(request)
                    command.sendall(onward.recv(4096))
                    request = command.recv(4096)
        self.assertEqual((status.communicate(), status.returncode), ((b"There are no batches.\n", b""), 0))


class Clocks(Case):
    def set_clock(self, days):
        (self.folder / "offset.part").write_text(f"{days:+}d\n")
        (self.folder / "offset.part").rename(self.folder / "offset")

    def setUp(self):
        super().setUp()
        self.set_clock(0)
        library = subprocess.run(["faketime", "now", "printenv", "LD_PRELOAD"], capture_output=True, text=True).stdout
        self.env |= {"LD_PRELOAD": library.strip(), "FAKETIME_TIMESTAMP_FILE": str(self.folder / "offset"),
                     "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1"}

    def test_dates_follow_a_step_and_durations_do_not(self):
        for batch, days in (("1", 40), ("2", -40)):
            self.submit(GATED, ":::", batch)
            self.await_files(f"started-{batch}")
            self.set_clock(days)
            running = self.json("status", batch)
            self.kill_all("coordinator")
            self.open_gate(batch)
            self.evenkeel("wait", batch)
            for status in (running, self.json("status", batch)):
                for seconds in (status["elapsed_s"], status["jobs"][0]["attempts"][0]["elapsed_s"]):
                    self.assertTrue(0 < seconds < 3600, seconds)
        self.assertAlmostEqual(self.json("status", "2")["submitted_at"], time.time() + 40 * DAY, delta=3600)

    def test_a_batch_from_after_a_step_is_new(self):
        self.evenkeel("run", ":::", "true")
        self.set_clock(40)
        self.evenkeel("run", ":::", "true")
        self.evenkeel("shutdown")
        self.evenkeel("history", "prune", "--older-than", "30d")
        self.assertEqual([batch["batch"] for batch in self.json("status")], [2])


class Limits(Case):
    def test_a_long_run_of_separators_is_split(self):
        line = b"a" + b" " * 100_000 + b"b\n"
        self.assertEqual(self.output("run", "--colsep", " +", "echo {2} {1}", input=line), "b a\n")

    def test_an_endless_line_is_refused(self):
        for words in (["run", "echo"], ["history", "import", "-"], ["simulate", "--devices", "home/devices.toml", "-"]):
            with open("/dev/zero", "rb") as endless:
                command = self.start(*words, stdin=endless)
                self.assertIn(b"line 1: it is longer than the limit", command.communicate()[1])

    def test_too_many_slots_are_refused(self):
        self.set_devices({"kind": "core", "count": 10_000, "slots": 4096})
        self.assertIn("more slots in all than the limit of 1,000,000", self.refusal("devices"))

    def test_a_home_whose_path_is_too_long_is_refused(self):
        home = str(self.folder.joinpath(*["d" * 99] * 5))[:495]
        self.assertIn("set EVENKEEL_HOME to a shorter one", self.refusal("status", env={"EVENKEEL_HOME": home}))


class OtherMachines(ClusterCase):
    def test_a_job_does_not_read_its_agents_input(self):
        (self.folder / "typed").write_text("for the agent\n")
        self.join("a", before=["sh", "-c", 'exec "$@" <typed', "-"])
        self.assertEqual(self.output("run", "--on", "a", ":::", "cat; readlink /proc/self/fd/0"), "/dev/null\n")

    def test_an_upload_that_is_killed_is_tried_again(self):
        self.set_terms(lease_seconds=60, silence_seconds=60)
        self.join("a")
        job = f"cd {self.folder}; {GATED}; echo ran >>ran; echo {{}} >$OLDPWD/out"
        self.submit("--on", "a", "--output", "out", job, ":::", "a")
        self.await_files("started-a")
        server = self.server()
        self.addCleanup(kill, server, signal.SIGCONT)
        kill(server, signal.SIGSTOP)
        self.open_gate()
        os.kill(until(lambda: [pid for pid in self.processes(home=self.folder / "home-a")
                               if b"evenkeel-relay\0send\0" in command_line(pid)])[0], signal.SIGKILL)
        kill(server, signal.SIGCONT)
        self.evenkeel("wait", "1")
        self.assertEqual((self.lines("out"), self.lines("ran")), (["a"], ["ran"]))
