"""Input that is still arriving while its jobs run."""
import os
import signal
import subprocess

from support import GATED, Case, until


class Streaming(Case):
    def stream(self, *words):
        return self.start("run", *words, stdin=subprocess.PIPE, bufsize=0)

    def echoed(self, run, line):
        run.stdin.write(line + b"\n")
        return run.stdout.readline()

    def test_each_job_starts_as_its_line_arrives_also_after_a_crash(self):
        run = self.stream("echo {#} {}")
        self.assertEqual(self.echoed(run, b"\xef\xbb\xbfa\r"), b"1 a\n")
        self.kill_all("coordinator")
        self.assertEqual(self.echoed(run, b"b"), b"2 b\n")
        self.assertEqual((run.communicate(b"c"), run.returncode), ((b"3 c\n", b""), 0))

    def test_a_header_groups_and_other_sources_go_on_across_parts(self):
        run = self.stream("-k", "--header", ":", "--colsep", ",", "echo {a}{b}{c}", "::::", "-", ":::", "c", "x", "y")
        self.assertEqual(self.echoed(run, b"a,b\n1,2"), b"12x\n")
        self.assertEqual(run.communicate(b"3,4\n")[0], b"12y\n34x\n34y\n")
        run = self.stream("-k", "-N2", "echo")
        self.assertEqual(self.echoed(run, b"a\nb\nc"), b"a b\n")
        self.assertEqual(run.communicate(b"d\ne\n")[0], b"c d\ne\n")

    def test_jobs_that_join_a_batch_must_have_its_columns(self):
        self.submit("--open", "--header", ":", "echo", ":::", "a", "1", ":::", "b", "2")
        self.assertIn("columns are a, b", self.refusal("submit", "--to", "1", "--header", ":", "echo", ":::", "b", "3"))

    def test_a_list_that_comes_at_once_is_refused_as_a_whole(self):
        self.assertIn("job 2", self.refusal("run", "--cpus", "{}", "touch ran", input=b"1\n9\n"))
        self.assertFalse((self.folder / "ran").exists())

    def test_a_job_that_nothing_can_run_fails_and_the_rest_go_on(self):
        run = self.stream("-k", "--cpus", "{}", "echo")
        self.assertEqual(self.echoed(run, b"1"), b"1\n")
        out, said = run.communicate(b"9\n2\n")
        self.assertEqual((out, run.returncode, self.states()), (b"2\n", 1, ["done", "failed", "done"]))
        self.assertRegex(said.decode(), "job 1.2 has failed: --cpus 9 .* the largest")
        self.assertIn("No device could run it", self.output("why", "1.2"))
        self.evenkeel("retry", "1")
        self.evenkeel("wait", "1", status=1)
        self.evenkeel("retry", "1", "--cpus", "1")
        self.evenkeel("wait", "1")

    def test_a_line_that_is_wrong_is_left_out_with_a_message(self):
        run = self.stream("-k", "echo")
        self.assertEqual(self.echoed(run, b"a"), b"a\n")
        out, said = run.communicate(b"b\0\n" + b"x" * 400_000 + b"\nc\n")
        self.assertEqual((out, run.returncode), (b"c\n", 255))
        self.assertRegex(said.decode(), "line 2: it holds a NUL.*\n.*line 3: it is longer")

    def test_read_all_starts_nothing_until_the_end(self):
        run = self.stream("--read-all", "echo")
        run.stdin.write(b"a\n")
        self.evenkeel("run", "sleep", ":::", "0.5")
        self.assertEqual(len(self.json("status")), 1)
        self.assertEqual(run.communicate()[0], b"a\n")

    def test_an_endless_producer_is_held_back_and_ctrl_c_ends_it(self):
        with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as producer:
            self.addCleanup(producer.kill)
            run = self.start("run", GATED, stdin=producer.stdout)
            self.await_files("started-y")
            until(lambda: self.json("status")[0]["counts"]["queued"] > 10_000)
            self.evenkeel("run", "--priority", "1", "-j", "3", "sleep", ":::", "0.3")
            self.assertLess(self.json("status")[0]["counts"]["queued"], 20_000)
            run.send_signal(signal.SIGINT)
            self.assertEqual(run.wait(), -signal.SIGINT)
            producer.kill()
        self.evenkeel("wait", "1", status=101)

    def test_if_run_dies_the_jobs_that_had_arrived_finish(self):
        run = self.stream(GATED)
        run.stdin.write(b"a\nb\nc\n")
        self.await_files("started-a")
        run.kill()
        self.kill_all("coordinator")
        self.open_gate()
        self.evenkeel("wait", "1", status=1)
        self.assertEqual(self.states(), ["done"] * 3)
        self.assertIn("ended before its input did", self.output("status", "1"))
        self.assertEqual([name for name in os.listdir(self.home) if name.startswith("run-")], [])

    def test_a_halt_or_a_cancel_stops_the_reading(self):
        run = self.stream("--halt", "now,fail=1", "exit")
        run.stdin.write(b"7\n")
        self.assertEqual(run.wait(), 7)
        run = self.stream("echo")
        self.assertEqual(self.echoed(run, b"a"), b"a\n")
        self.evenkeel("cancel", "2")
        self.assertEqual(run.wait(), 1)

    def test_a_batch_that_lost_input_is_no_success_for_what_comes_after_it(self):
        for number, lose in enumerate((lambda run, name: self.evenkeel("seal", name),
                                       lambda run, name: self.evenkeel("cancel", name),
                                       lambda run, name: run.communicate(b"b\0\n"))):
            run = self.stream("--name", f"fed{number}", "echo")
            self.assertEqual(self.echoed(run, b"a"), b"a\n")
            later = self.submit("--after", f"fed{number}", "--once", "true")
            lose(run, f"fed{number}")
            self.evenkeel("wait", f"fed{number}", later, status=2)
            self.assertEqual(self.states(later), ["cancelled"])

    def test_a_wrong_line_at_the_start_of_a_stream_is_left_out_too(self):
        run = self.stream("--cpus", "{}", "echo")
        self.assertEqual(self.echoed(run, b"x\n1"), b"1\n")

    def test_resume_skips_in_every_part(self):
        self.evenkeel("run", "--joblog", "log", "echo", ":::", "a", "c")
        run = self.stream("--joblog", "log", "--resume", "echo")
        self.assertEqual(self.echoed(run, b"a\nb"), b"b\n")
        self.assertEqual((run.communicate(b"c\nd\n")[0], len(self.lines("log"))), (b"d\n", 5))
