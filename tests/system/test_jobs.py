"""What a job sees, and how it ends."""
import os
import pty
import signal
import subprocess
from pathlib import Path

from support import GATED, Case, alive, until

FAMILY = "(setsid sh -c 'trap \"\" TERM; echo $$ >>pids; exec sleep 600' &); sleep 600 & echo $! >>pids; wait"


class Jobs(Case):
    def family(self):
        until(lambda: len(self.lines("pids")) == 2)
        return self.lines("pids")

    def test_arguments_arrive_intact_and_json_stays_valid(self):
        arguments = [b"a b", b"it's", b"$x", b"-n", b"", b"two\nlines", b"\xff\xfe", b"$(touch ran)", b"\x1b[2J"]
        result = self.evenkeel("run", "-k0", "printf '%s\\0'", input=b"\0".join(arguments) + b"\0")
        self.assertEqual(result.stdout.split(b"\0")[:-1], arguments)
        self.assertFalse((self.folder / "ran").exists())
        self.assertEqual(self.states(), ["done"] * len(arguments))
        self.assertNotIn("\x1b", self.output("status", "1"))

    def test_a_job_sees_only_the_submitters_surroundings(self):
        self.evenkeel("devices", env={"STARTER": "1"}, cwd="/")
        (self.folder / "work").mkdir()
        script = "umask 027; cd work; MINE=2 evenkeel run ::: 'echo ${STARTER-none} $MINE $EVENKEEL_JOB; pwd; umask'"
        result = subprocess.run(script, shell=True, env=self.env, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(result.stdout.splitlines(), ["none 2 1.1", str(self.folder / "work"), "0027"])

    def test_a_job_inherits_no_descriptors_or_ignored_signals(self):
        self.assertEqual(self.output("run", ":::", "ls /proc/self/fd").split(), ["0", "1", "2", "3"])
        masks = self.output("run", ":::", "grep -e SigBlk -e SigIgn /proc/self/status").split()[1::2]
        self.assertEqual([int(mask, 16) & 0x7fffffff for mask in masks], [0, 0])

    def test_pinning_wrapper_and_device_variables(self):
        cpu = max(os.sched_getaffinity(0))
        self.set_devices({"kind": "pin", "cpus": [cpu], "env": {"A": "1"}, "wrapper": ["env", "B=2"]})
        output = self.output("run", ":::", "echo $A $B $EVENKEEL_KIND; grep Cpus_allowed_list /proc/self/status")
        self.assertEqual(output.split(), ["1", "2", "pin", "Cpus_allowed_list:", str(cpu)])

    def test_time_and_peak_memory_are_measured(self):
        self.evenkeel("run", ":::", "dd if=/dev/zero of=/dev/null bs=100M count=1; sleep 0.2")
        attempt = self.jobs()[0]["attempts"][0]
        self.assertGreaterEqual(attempt["elapsed_s"], 0.2)
        self.assertGreaterEqual(attempt["peak_memory_bytes"], 100 << 20)

    def test_no_descendant_survives_a_cancel(self):
        self.submit(":::", FAMILY)
        pids = self.family()
        self.evenkeel("cancel", "1.1")
        self.evenkeel("wait", "1", status=1)
        self.assertEqual([pid for pid in pids if alive(pid)], [])
        self.assertEqual(self.states(), ["cancelled"])

    def test_no_descendant_survives_a_timeout(self):
        self.evenkeel("run", "--timeout", "2", ":::", FAMILY, status=1)
        self.assertEqual([pid for pid in self.family() if alive(pid)], [])
        self.assertEqual(self.jobs()[0]["attempts"][0]["outcome"], "timed-out")

    def test_a_job_ends_when_its_process_does_and_may_leave_a_daemon(self):
        self.assertEqual(self.output("run", f"({GATED}) & echo done", ":::", "a"), "done\n")
        self.await_files("started-a")
        self.open_gate()

    def test_a_signal_is_a_failure_everywhere(self):
        self.evenkeel("run", "--joblog", "log", ":::", "kill -SEGV $$", status=1)
        job = self.jobs()[0]
        self.assertEqual((job["state"], job["exit_code"], job["signal"]), ("failed", 139, 11))
        self.evenkeel("wait", "1", status=1)
        self.evenkeel("run", "--resume-failed", "--joblog", "log", ":::", "kill -SEGV $$", status=1)
        self.assertEqual(self.json("history", "export"), [])

    def test_a_missing_folder_is_named(self):
        (self.folder / "gone").mkdir()
        self.submit(GATED, ":::", "a")
        self.submit("--after", "1", ":::", "true", cwd=self.folder / "gone")
        (self.folder / "gone").rmdir()
        self.open_gate()
        self.evenkeel("wait", "2", status=1)
        self.assertIn(b"cannot enter the folder", self.evenkeel("logs", "2.1").stderr)

    def test_a_job_may_run_a_batch_of_its_own(self):
        self.assertEqual(self.output("run", "-k", "evenkeel run -k echo {} ::: 1 2", ":::", "a", "b"),
                         "a 1\na 2\nb 1\nb 2\n")

    def test_a_gigabyte_of_output_passes_through_flat_memory(self):
        run = self.start("run", ":::", "head -c 1000000000 /dev/zero")
        size = len(run.stdout.read(1))
        peaks = [int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) for pid in self.processes()]
        while piece := run.stdout.read(1 << 20):
            size += len(piece)
        self.assertEqual((size, run.wait()), (1_000_000_000, 0))
        self.assertLess(max(peaks), 200_000, "kB: a process holds the output")

    def test_a_reader_that_does_not_read_holds_up_no_job(self):
        run = self.start("run", "head -c 300000 /dev/zero; touch done-{}", ":::", *"abcdef")
        self.await_files(*(f"done-{name}" for name in "abcdef"))
        run.send_signal(signal.SIGINT)
        self.assertEqual(run.wait(), -signal.SIGINT)

    def test_ctrl_c_completes_a_file_of_results_and_elsewhere_says_what_is_missing(self):
        with (self.folder / "results").open("w") as file:
            for batch, output in (("1", file), ("2", subprocess.PIPE)):
                run = self.start("run", "-k", ":::", "sleep 600", "echo b", "echo c", stdout=output)
                until(lambda: len(self.json("status")) == int(batch) and self.states(batch)[1:] == ["done"] * 2)
                run.send_signal(signal.SIGINT)
                self.assertEqual(b"2 finished jobs was not printed" in run.communicate()[1], output is not file)
        self.assertEqual(self.lines("results"), ["b", "c"])
        self.assertEqual(self.output("logs", "2", "--tag"), "echo b\tb\necho c\tc\n")

    def test_ctrl_c_completes_the_file_when_nobody_reads_the_messages(self):
        with (self.folder / "results").open("w") as file:
            run = self.start("run", "-k", ":::", "sleep 600", "echo b; echo b >&2", "echo c", stdout=file)
        until(lambda: self.json("status") and self.states()[1:] == ["done"] * 2)
        run.stderr.close()
        run.send_signal(signal.SIGINT)
        self.assertEqual((run.wait(), self.lines("results")), (-signal.SIGINT, ["b", "c"]))

    def test_a_closed_pipe_cancels_the_batch(self):
        run = self.start("run", ":::", "head -c 300000 /dev/zero", "sleep 600")
        run.stdout.close()
        self.assertEqual(run.wait(), -signal.SIGPIPE)
        self.assertEqual(self.states(), ["done", "cancelled"])

    def test_ctrl_c_cancels_and_leaves_the_terminal_clean(self):
        terminal, line = pty.openpty()
        self.addCleanup(os.close, terminal)
        run = self.start("run", GATED, ":::", "a", "b", "c", stdout=line, stderr=line)
        os.close(line)
        shown = b""
        while b"running" not in shown:
            shown += os.read(terminal, 4096)
        run.send_signal(signal.SIGINT)
        while b"the rest\r\n" not in shown:
            shown += os.read(terminal, 4096)
        self.assertEqual(run.wait(), -signal.SIGINT)
        self.assertTrue(shown.rpartition(b"\r\x1b[K")[2].startswith(b"evenkeel: batch 1 is cancelled"), shown)
        self.assertEqual(self.states(), ["cancelled"] * 3)

    def test_a_hang_up_only_detaches_and_the_joblog_is_finished(self):
        run = self.start("run", "--joblog", "log", GATED, ":::", "a", "b")
        self.await_files("started-a")
        run.send_signal(signal.SIGHUP)
        run.wait()
        self.assertIn("still writing", self.refusal("run", "--resume", "--joblog", "log", GATED, ":::", "a", "b"))
        self.open_gate()
        self.evenkeel("wait", "1")
        self.assertEqual(len(self.lines("log")), 3)

    def test_logs_follow_a_running_job(self):
        self.submit(f"echo first; {GATED}; echo second; echo fault >&2", ":::", "a")
        logs = self.start("logs", "1.1", "--follow")
        self.assertEqual(logs.stdout.readline(), b"first\n")
        self.open_gate()
        self.assertEqual((logs.stdout.read(), logs.stderr.read()), (b"second\n", b"fault\n"))
