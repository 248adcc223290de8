"""Steering the queue: open batches, names, pausing, changes, waiting, results, and views that fit."""
import csv
import fcntl
import io
import os
import pty
import signal
import struct
import subprocess
import termios

from cluster_support import ClusterCase
from support import GATED, PROGRAM, Case, stat_fields, until

# It tells its process's id, and waits for the test without starting another.
STOPPABLE = "echo $$ >pid.new; mv pid.new pid; read line <fifo"


class QueueCase(Case):
    def crash(self):
        self.kill_all("coordinator")

    def stoppable_pid(self):
        self.await_files("pid")
        return int(self.lines("pid")[0])

    def await_stopped(self, pid, stopped=True):
        until(lambda: (stat_fields(pid)[0] == "T") == stopped)

    def setUp(self):
        super().setUp()
        os.mkfifo(self.folder / "fifo")

    def release(self):
        (self.folder / "fifo").write_text("go\n")


class OneJob(QueueCase):
    def test_it_is_implied_where_no_arguments_can_be_meant(self):
        leader, terminal = pty.openpty()
        self.addCleanup(os.close, leader)
        self.addCleanup(os.close, terminal)
        for command, source in (("submit", terminal), ("submit", subprocess.DEVNULL), ("run", terminal)):
            self.start(command, "echo", "--lr", "0.5", stdin=source).communicate()
        self.evenkeel("wait")
        self.assertEqual([self.output("logs", batch) for batch in "123"], ["--lr 0.5\n"] * 3)
        self.assertEqual(self.start("run", "echo", "cron").communicate()[0], b"")
        self.assertEqual(self.jobs(self.submit("echo", "piped")), [])

    def test_nothing_is_replaced_and_words_stay_words(self):
        self.assertEqual(self.output("run", "--once", "printf", "[%s]", "{}", "a  b", "$(id);", "", input=b"x\n"),
                         "[{}][a  b][$(id);][]")
        self.assertEqual(self.output("run", "--once", "echo {#} | tr '#' x"), "{x}\n")
        self.assertIn("needs a command", self.refusal("submit", "--once"))


class OpenBatches(QueueCase):
    def test_one_takes_jobs_until_it_is_sealed_and_through_a_crash(self):
        self.submit("--open", "--name", "sweep", "echo", ":::", "a")
        self.submit("--after", "sweep", "--once", "echo last")
        until(lambda: self.states("sweep") == ["done"])
        self.crash()
        self.assertIn("evenkeel seal 1", self.json("status", "sweep")["waiting_for"])
        (self.folder / "other").mkdir()
        added = self.json("submit", "--to", "sweep", "--cpus", "2", "echo {} {#} $WHO ${PWD##*/} $EVENKEEL_CPUS",
                          ":::", "b", env={"WHO": "me"}, cwd=self.folder / "other")
        self.assertEqual((added["batch"], added["first_job"], self.states("2")), (1, 2, ["queued"]))
        self.crash()
        self.evenkeel("seal", "sweep")
        self.evenkeel("wait", "2")
        self.assertEqual(self.output("logs", "sweep"), "a\nb 2 me other 2\n")
        self.assertEqual([job["args"] for job in self.jobs("sweep")], [["a"], ["b"]])
        self.assertIn("has ended", self.refusal("submit", "--to", "1", "--once", "true"))

    def test_jobs_that_join_may_use_other_devices_and_a_job_may_add_to_its_own_batch(self):
        self.set_devices({"kind": "core"}, {"kind": "card", "type": "gpu"})
        self.evenkeel("run", "--once", "evenkeel submit --to 1 --on gpu --once 'echo $EVENKEEL_KIND' >/dev/null")
        self.assertEqual(self.output("logs", "1.2"), "card\n")
        self.assertIn("whole batch", self.refusal("submit", "--to", "1", "--priority", "2", "--once", "true"))

    def test_cancelling_ends_one(self):
        self.submit("--open")
        self.evenkeel("cancel", "1")
        self.evenkeel("wait", "1", status=1)

    def test_a_name_means_the_latest_and_only_one_may_be_unfinished(self):
        self.evenkeel("run", "--name", "v1.2b", "echo", ":::", "old")
        self.submit("--name", "v1.2b", "--open", "echo", ":::", "new")
        self.assertIn("has not ended", self.refusal("submit", "--name", "v1.2b", "--once", "true"))
        self.assertEqual(self.json("why", "v1.2b.1")["id"], "2.1")
        for name in ("7", "a.7", "a,b", "-a", ""):
            self.assertIn("--name cannot be", self.refusal("submit", f"--name={name}", "--once", "true"))
        self.assertIn("no batch has that name", self.refusal("wait", "v2"))

    def test_notify_runs_once_for_each_ending(self):
        self.submit("--notify", "echo $EVENKEEL_BATCH $EVENKEEL_EXIT_STATUS >>told", f"{GATED}; [ -e ok ]", ":::", "a")
        self.await_files("started-a")
        self.crash()
        self.open_gate()
        until(lambda: self.lines("told"))
        self.crash()
        (self.folder / "ok").touch()
        self.evenkeel("retry", "1")
        until(lambda: "1 0" in self.lines("told"))
        self.assertEqual(self.lines("told"), ["1 1", "1 0"])


class Pausing(QueueCase):
    DEVICES = [{"kind": "core"}]

    def paused(self):
        return [(job["state"], job["paused"]) for job in self.jobs()]

    def test_nothing_more_starts_until_it_is_resumed_even_after_a_crash(self):
        self.submit(GATED, ":::", *"abc")
        self.await_files("started-a")
        self.evenkeel("pause", "1")
        self.assertEqual(self.paused(), [("running", False), ("queued", True), ("queued", True)])
        self.crash()
        self.open_gate()
        self.evenkeel("run", "true", ":::", "other")
        self.assertEqual(self.states(), ["done", "queued", "queued"])
        self.assertIn("all of batch 1 is paused", self.refusal("resume", "1.2"))
        self.evenkeel("resume", "1")
        self.evenkeel("wait", "1")

    def test_one_job_is_paused_alone(self):
        self.submit(GATED, ":::", *"abc")
        self.evenkeel("pause", "1.2")
        self.crash()
        self.open_gate()
        until(lambda: self.paused() == [("done", False), ("queued", True), ("done", False)])
        self.assertIn("evenkeel resume 1.2", self.output("why", "1.2"))
        self.evenkeel("resume", "1.2")
        self.evenkeel("wait", "1")

    def test_a_suspended_job_lends_its_cores_and_its_time_does_not_count(self):
        self.submit("--timeout", "3", "--once", STOPPABLE)
        pid = self.stoppable_pid()
        self.evenkeel("pause", "1", "--now")
        self.await_stopped(pid)
        self.crash()
        self.evenkeel("run", "sleep", ":::", "3.1")
        self.assertIn("is suspended", self.refusal("shutdown", "--wait"))
        self.assertEqual(self.paused(), [("running", True)])
        self.evenkeel("resume", "1")
        self.release()
        self.evenkeel("wait", "1")
        self.assertLess(self.json("history", "export")[-1]["elapsed_s"], 3)

    def test_a_suspended_job_can_be_cancelled(self):
        self.submit("--once", f"trap 'touch tidied; exit' TERM; {STOPPABLE}")
        pid = self.stoppable_pid()
        self.evenkeel("pause", "1.1", "--now")
        self.await_stopped(pid)
        self.evenkeel("cancel", "1")
        self.evenkeel("wait", "1", status=1)
        self.await_files("tidied")

    def test_ctrl_z_pauses_the_jobs_until_fg_or_until_run_is_killed(self):
        run = self.start("run", "--once", STOPPABLE)
        pid = self.stoppable_pid()
        for going_on in (signal.SIGCONT, signal.SIGKILL):
            run.send_signal(signal.SIGTSTP)
            self.await_stopped(run.pid)
            self.await_stopped(pid)
            run.send_signal(going_on)
            self.await_stopped(pid, False)
        self.release()
        self.evenkeel("wait", "1")


class Changing(QueueCase):
    DEVICES = [{"kind": "a"}, {"kind": "b", "slots": 3, "memory": "4G"}]

    def test_set_changes_priority_devices_and_cap_for_good(self):
        self.evenkeel("devices", "drain", "any")
        self.submit("--on", "a", "echo first >>order; :", ":::", "x")
        self.submit("--on", "a", "echo second >>order; :", ":::", "y", "z")
        self.submit("--on", "a", GATED, ":::", *"pqr")
        self.evenkeel("set", "2", "--priority", "5")
        self.evenkeel("set", "3", "--on", "b", "-j", "2")
        self.assertIn("no device type, kind or name", self.refusal("set", "3", "--on", "c"))
        self.crash()
        self.evenkeel("devices", "resume", "any")
        self.evenkeel("wait", "1", "2")
        self.assertEqual((self.lines("order"), self.states("3")),
                         (["second", "second", "first"], ["running", "running", "queued"]))
        self.evenkeel("set", "3", "-j", "3")
        self.await_files("started-r")
        self.assertIn("has ended", self.refusal("set", "1", "-j", "3"))

    def test_retry_takes_new_needs_for_a_job_or_for_all(self):
        self.evenkeel("run", "--on", "a", "[ $EVENKEEL_KIND$EVENKEEL_CPUS = b{} ]", ":::", "2", "3", status=2)
        self.assertIn("more than any", self.refusal("retry", "1", "--on", "b", "--memory", "5G"))
        self.evenkeel("retry", "1.1", "--on", "b", "--cpus", "2")
        self.evenkeel("wait", "1", status=1)
        self.evenkeel("retry", "1", "--on", "b", "--cpus", "3")
        self.evenkeel("wait", "1")

    def test_wait_takes_several_or_all(self):
        self.evenkeel("wait")
        for status in "011":
            self.submit(f"{GATED}; exit {status}", ":::", "x")
        self.evenkeel("run", "--once", "touch gate; evenkeel wait; true")
        self.assertEqual([batch["exit_status"] for batch in self.json("wait", "1", "2", "3", status=2)], [0, 1, 1])
        self.assertEqual(self.json("wait", "1")["batch"], 1)


class Views(QueueCase):
    def on_screen(self, *words, until_text=None):
        """What a terminal of 80 x 24 is sent."""
        leader, terminal = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
        shown = b""
        with subprocess.Popen([PROGRAM, *words], env=self.env, stdout=terminal) as process, open(leader, "rb",
                                                                                                 0) as screen:
            os.close(terminal)
            try:
                while until_text is None or shown.count(until_text) < 2:
                    shown += screen.read(65536)
            except OSError:
                pass
            process.kill()
        return shown.decode()

    def assert_fits(self, text):
        lines = text.splitlines()
        self.assertTrue(len(lines) < 24 and max(map(len, lines)) <= 80, text)

    def test_they_fit_a_small_screen(self):
        self.set_devices({"kind": "a-processor-with-a-rather-long-model-name", "slots": 40, "memory": "1G",
                          "active_watts": 90})
        self.submit(f"{GATED} # {'long ' * 30}".replace("0.01", "1"), ":::", *map(str, range(60)))
        for _ in range(30):
            self.submit("--once", "true")
        self.assert_fits(self.on_screen("devices"))
        overview = self.on_screen("status")
        self.assert_fits(overview)
        self.assertRegex(overview, r"and \d+ more unfinished")
        self.assertEqual(len(self.json("status")), 31)
        frame = self.on_screen("status", "1", "--watch", until_text=b"\x1b[J").split("\x1b[H\x1b[J")[1]
        self.assert_fits(frame)
        self.assertIn("ETA", frame)

    def test_a_run_behind_another_batch_says_what_it_waits_for(self):
        (self.folder / "long").write_text("until [ -e gate ]; do sleep 0.01; done")
        self.teach([("sh long a", "core", 600)] * 3)
        self.submit("sh long", ":::", "a", "a")
        run = self.start("run", "echo", ":::", "quick")
        self.assertRegex(run.stderr.readline().decode(), r"waiting behind batch 1.* in about \d+m")
        self.open_gate()
        self.assertEqual(run.communicate(), (b"quick\n", b""))

    def test_results_are_a_table_whose_cells_stay_text(self):
        lines = ['{"loss": -0.5, "state": "@ok", "more": [1, 2]}', '{"loss": NaN, "=a": "x,\\"y"}', "=1+1"]
        self.evenkeel("run", "--header", ":", "echo noise; printf '%s\\n\\n' {line}; exit {code}",
                      ":::", "line", *lines, ":::+", "code", "0", "0", "3", status=1)
        rows = list(csv.reader(io.StringIO(self.output("results", "1"))))
        self.assertEqual(rows[0], "job line code state exit_code device seconds loss output_state more '=a".split())
        self.assertEqual([row[:6] + row[7:] for row in rows[1:]], [
            ["1.1", lines[0], "0", "done", "0", "core-0", "-0.5", "'@ok", "[1,2]", ""],
            ["1.2", lines[1], "0", "done", "0", "core-0", "NaN", "", "", 'x,"y'],
            ["1.3", "'=1+1", "3", "failed", "3", "core-0", "", "", "", ""]])
        self.assertEqual(self.json("results", "1")[0]["more"], [1, 2])


class Afar(ClusterCase, QueueCase):
    def test_the_controls_reach_other_machines(self):
        self.join("far")
        self.submit("--open", "--name", "afar", "--on", "far", "--once", STOPPABLE + '; echo \'{"answer": 42}\'')
        pid = self.stoppable_pid()
        self.evenkeel("pause", "afar", "--now")
        self.await_stopped(pid)
        self.crash()
        self.submit("--to", "afar", "--once", "echo $EVENKEEL_DEVICE")
        self.evenkeel("seal", "afar")
        self.evenkeel("resume", "afar")
        self.release()
        self.evenkeel("wait", "afar")
        self.assertEqual(self.output("logs", "afar.2"), "far/there-0\n")
        self.assertEqual(self.json("results", "afar")[0]["answer"], 42)
