"""Nothing is lost or run twice when processes die or the database is bad."""
import os
import random
import shutil
import signal
import sqlite3
import stat
import subprocess
from contextlib import closing

from support import GATED, Case, alive, kill, until


class Crashes(Case):
    def test_killing_the_coordinator_at_many_points_loses_and_repeats_nothing(self):
        for seed in range(3):
            with self.subTest(seed=seed):
                draw = random.Random(seed)
                names = [f"{seed}-{number}" for number in range(300)]
                job = f"echo {{}} >>ran{seed}; sleep 0.004; echo {{}}"
                run = self.start("run", "--joblog", f"log{seed}", job, ":::", *names[:240])
                submits = []
                for point in sorted(draw.sample(range(240), 30)):
                    until(lambda: len(self.lines(f"ran{seed}")) >= point)
                    submits.append(self.start("submit", job, ":::", *names[240 + 2 * len(submits):][:2]))
                    kill(self.processes("coordinator"))
                self.assertEqual(sorted(run.stdout.read().decode().split()), sorted(names[:240]))
                self.assertEqual(run.wait(), 0)
                for submit in submits:
                    self.evenkeel("wait", submit.stdout.read().strip())
                self.assertEqual(sorted(self.lines(f"ran{seed}")), sorted(names))
                self.assertEqual(sorted(int(row.split()[0]) for row in self.lines(f"log{seed}")[1:]), [*range(1, 241)])

    def test_jobs_and_the_queue_go_on_with_nobody_waiting(self):
        self.submit(f"{GATED}; echo {{}} >>ran", ":::", *"abcd")
        until(lambda: len([*self.folder.glob("started-*")]) == 2)
        self.kill_all("coordinator")
        self.open_gate()
        until(lambda: len(self.lines("ran")) == 4)
        self.evenkeel("wait", "1")
        self.assertEqual([len(job["attempts"]) for job in self.jobs()], [1] * 4)

    def check_rerun_after(self, *roles):
        overlap = "for pid in $(cat pids); do grep -qs '^State:.[^Z]' /proc/$pid/status && touch overlap; done"
        held = f"{overlap}; trap '' TERM; setsid sleep 600 & echo $$ $! >>pids; {GATED}; kill -9 $!"
        (self.folder / "pids").touch()
        self.submit(f"if [ {{}} = quick ]; then echo quick >>ran; else {held}; fi", ":::", "quick", "slow")
        until(lambda: self.states() == ["done", "running"] and self.lines("pids"))
        self.kill_all(*roles)
        waiting = self.start("wait", "1")
        until(lambda: len(self.lines("pids")) == 2)
        self.open_gate()
        self.assertEqual(waiting.wait(), 0)
        self.assertEqual([attempt["outcome"] for attempt in self.jobs()[1]["attempts"]], ["interrupted", "exited"])
        self.assertEqual(self.lines("ran"), ["quick"])
        self.assertFalse((self.folder / "overlap").exists())

    def test_killing_the_agent(self):
        self.check_rerun_after("agent")

    def test_killing_the_keepers(self):
        self.check_rerun_after("keeper")

    def test_killing_every_service_at_once(self):
        self.check_rerun_after("coordinator", "agent", "keeper")

    def test_a_reboots_signals_interrupt_jobs_rather_than_fail_them(self):
        self.submit(GATED, ":::", "a")
        self.await_files("started-a")
        everything = self.processes()
        kill(everything, signal.SIGSTOP)
        kill(everything, signal.SIGTERM)
        kill(everything, signal.SIGCONT)
        until(lambda: not any(map(alive, everything)))
        self.open_gate()
        self.evenkeel("wait", "1")

    def test_shutdown_keeps_the_batch_and_tells_a_waiting_run(self):
        run = self.start("run", GATED, ":::", "a")
        self.await_files("started-a")
        self.evenkeel("shutdown")
        self.assertEqual(run.wait(), 255)
        self.assertIn(b"evenkeel wait 1", run.stderr.read())
        until(lambda: not self.processes())
        self.open_gate()
        self.evenkeel("wait", "1")

    def test_a_patient_shutdown_lets_a_job_finish_its_nested_batch(self):
        self.submit(f"{GATED}; evenkeel run touch ::: inner", ":::", "a")
        self.await_files("started-a")
        shutdown = self.start("shutdown", "--wait")
        until(lambda: self.evenkeel("submit", ":::", "true", status=None).returncode == 255)
        self.open_gate()
        self.assertEqual(shutdown.wait(), 0)
        self.assertTrue((self.folder / "inner").exists())

    def test_a_patient_shutdown_leaves_the_joblog_whole(self):
        self.submit("-j", "1", "--joblog", "log", GATED, ":::", "a", "b")
        self.await_files("started-a")
        shutdown = self.start("shutdown", "--wait")
        until(lambda: self.evenkeel("submit", ":::", "true", status=None).returncode == 255)
        self.open_gate()
        self.assertEqual((shutdown.wait(), len(self.lines("log"))), (0, 2))

    def test_a_job_that_keeps_ending_its_keeper_fails_and_leaves_nothing(self):
        for name in ("TERM", "KILL"):
            job = f"exec env -i /bin/sh -c 'echo $$ >>pids; kill -{name} $PPID; exec /bin/sleep 600'"
            self.evenkeel("run", ":::", job, status=1)
        self.assertEqual([alive(pid) for pid in self.lines("pids")], [False] * 6)

    def test_the_coordinator_of_a_deleted_home_leaves_its_successor_alone(self):
        self.evenkeel("devices")
        old = self.processes()
        shutil.rmtree(self.home)
        self.evenkeel("devices")
        kill(old, signal.SIGTERM)
        until(lambda: not any(map(alive, old)))
        self.assertTrue((self.home / "socket").exists())

    def test_a_batch_goes_on_once_the_devices_file_is_mended(self):
        self.submit(GATED, ":::", "a")
        self.evenkeel("shutdown")
        (self.home / "devices.toml").write_text("[[device]]\nknd = 1\n")
        self.assertIn("line 2", self.json("status", "1")["waiting_for"])
        self.set_devices({"kind": "core"})
        self.open_gate()
        self.evenkeel("wait", "1")

    def test_more_commands_than_the_limit_on_open_files(self):
        subprocess.run("ulimit -Sn 40; evenkeel devices", shell=True, env=self.env, capture_output=True, check=True)
        self.submit(GATED, ":::", "a")
        waits = [self.start("wait", "--bar", "1") for _ in range(40)]
        for wait in waits:
            self.assertIn(b"running", wait.stderr.readline())
        self.open_gate()
        self.assertEqual({wait.wait() for wait in waits}, {0})

    def test_first_commands_together_over_a_stale_socket_start_one_coordinator(self):
        self.evenkeel("devices")
        self.kill_all("coordinator", "agent")
        submits = [self.start("submit", ":::", "true") for _ in range(8)]
        self.assertEqual(sorted(int(submit.stdout.read()) for submit in submits), [*range(1, 9)])
        self.assertEqual((len(self.processes("coordinator")), len(self.processes("agent"))), (1, 1))

    def test_the_home_is_private_and_may_lie_deep(self):
        self.home = self.folder / ("deep" * 30) / "home"
        self.env["EVENKEEL_HOME"] = str(self.home)
        self.assertEqual(self.output("run", "echo", ":::", "a"), "a\n")
        self.assertEqual([path for path in self.home.rglob("*") if stat.S_IMODE(path.stat().st_mode) & 0o77], [])


class Databases(Case):
    def check_refused_untouched(self, spoil, cause):
        self.evenkeel("run", "echo", ":::", *map(str, range(200)))
        self.evenkeel("shutdown")
        database = self.home / "evenkeel.db"
        spoil(database)
        before = database.read_bytes()
        for words in (["status"], ["run", ":::", "true"]):
            self.assertIn(cause, self.refusal(*words))
        self.assertEqual(database.read_bytes(), before)

    def test_garbage(self):
        self.check_refused_untouched(lambda path: path.write_bytes(b"not a database" * 500), "damaged")

    def test_cut_short(self):
        self.check_refused_untouched(lambda path: os.truncate(path, path.stat().st_size // 2), "damaged")

    def test_overwritten_in_the_middle(self):
        def spoil(path):
            content = path.read_bytes()
            path.write_bytes(content[:-20480] + b"\xa5" * 8192 + content[-12288:])

        self.check_refused_untouched(spoil, "damaged")

    def test_from_a_newer_version(self):
        def spoil(path):
            with closing(sqlite3.connect(path)) as database:
                database.execute("PRAGMA user_version = 999")

        self.check_refused_untouched(spoil, "newer version")

    def test_one_damaged_batch_does_not_hold_up_the_others(self):
        self.evenkeel("devices", "drain", "core")
        for words in ([], ["--after", "1"], []):
            self.submit("--tag", *words, ":::", "true")
        self.evenkeel("shutdown")
        with closing(sqlite3.connect(self.home / "evenkeel.db")) as database, database:
            database.execute("UPDATE jobs SET details = x'c1' WHERE batch = 1")
        self.evenkeel("devices", "resume", "core")
        self.evenkeel("wait", "3")
        self.assertEqual(self.states("2"), ["cancelled"])
        self.assertIn("batch 1 is cancelled, because a stored record is damaged", self.lines("home/evenkeel.log")[0])

    def test_a_damaged_batch_that_another_comes_after_holds_up_nothing_else(self):
        self.evenkeel("devices", "drain", "core")
        for words in ([], ["--after", "1"]):
            self.submit(*words, ":::", "true")
        self.evenkeel("shutdown")
        with closing(sqlite3.connect(self.home / "evenkeel.db")) as database, database:
            database.execute("UPDATE batches SET spec = x'c1' WHERE id = 1")
        self.evenkeel("devices", "resume", "core")
        self.assertEqual(self.states("2"), ["cancelled"])

    def test_a_damaged_job_costs_only_its_joblog(self):
        self.submit("--joblog", "log", GATED, ":::", "a")
        self.await_files("started-a")
        with closing(sqlite3.connect(self.home / "evenkeel.db")) as database, database:
            database.execute("UPDATE jobs SET details = x'c1'")
        self.open_gate()
        self.assertIn(b"--joblog: a stored record is damaged", self.evenkeel("wait", "1").stderr)
