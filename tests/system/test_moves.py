"""Jobs that go on elsewhere. The other instruction sets are emulated."""
import random
import signal
import subprocess
import time

from moving_support import SELF_SAVING, THREE_SETS, Moving
from support import GATED, PROGRAM, Case, kill, until

# Each is long enough to outlast its moves.
PROGRAMS = {"matmul": ["100"], "heat": ["70"], "nbody": ["120"], "queens": ["120"], "sieve": ["40"],
            "stride": ["130"], "ledger": ["150", "report"], "words": ["40"]}


class AcrossInstructionSets(Moving, Case):
    DEVICES = THREE_SETS

    def test_every_program_goes_round_with_its_output_whole(self):
        moments = random.Random(1)
        for name, words in PROGRAMS.items():
            with self.subTest(name):
                self.bring(name)
                batch = self.submit("--on", "x86", f"./{name}", *words[:-1], ":::", words[-1])
                self.await_running(batch)
                for target in ("riscv-0", "arm-0", "x86-0"):
                    # The moment is what is being varied, so this is no wait for a condition.
                    time.sleep(moments.uniform(0, 0.2))
                    self.evenkeel("move", f"{batch}.1", target)
                self.evenkeel("wait", batch)
                self.assertEqual(self.route(batch),
                                 [("x86-0", "moved"), ("riscv-0", "moved"), ("arm-0", "moved"), ("x86-0", "exited")])
                report = self.lines("report")
                self.assertEqual((self.logs(batch), report), (self.unmoved(name, *words), self.lines("report")))
        self.assertEqual(self.checkpoints(), [])

    def test_redirections_go_on_where_they_were_even_if_the_program_is_replaced(self):
        self.bring("surroundings")
        (self.folder / "in").write_text("a\nb\nc\nd\n")
        self.submit("--on", "x86", "./surroundings copy {} < in > out 2>&1", ":::", "gate")
        until(lambda: self.lines("out") == ["a", "b"] and any(self.home.rglob("program")))
        (self.folder / "surroundings").unlink()
        for target in ("riscv", "arm"):
            self.evenkeel("move", "1.1", target)
        self.open_gate()
        self.evenkeel("wait", "1")
        self.assertEqual((self.lines("out"), len(self.route())), (list("abcd"), 3))

    def test_only_portable_programs_reach_an_emulated_device_and_their_rate_is_shown(self):
        self.assertEqual(self.output("run", "echo $EVENKEEL_KIND", ":::", *"abc").split()[::2], ["x86"] * 3)
        self.bring("queens")
        self.submit("--policy", "first-free", "./queens", ":::", *["100000"] * 3)
        until(lambda: all(job.get("instructions_per_s", 0) > 1e5 for job in self.jobs("2")))
        self.assertIn("MIPS", self.output("status", "2"))


class Faults(Moving, Case):
    DEVICES = [{"kind": "a"}, {"kind": "b"}]

    def hold_between_devices(self):
        """Leaves job 2.1 with a checkpoint, and waiting for b."""
        self.bring("surroundings")
        (self.folder / "in").write_text("a\nb\nc\nd\n")
        self.submit("--on", "b", GATED, ":::", "1")
        self.submit("--on", "a", "./surroundings copy {} < in 2>&1", ":::", "gate-2")
        until(lambda: self.output("logs", "2") == "a\nb\n")
        self.assertIn("waits for room on b-0", self.evenkeel("move", "2.1", "b-0").stderr.decode())
        return self.checkpoints()[0]

    def finish(self):
        self.open_gate(1)
        self.open_gate(2)
        self.evenkeel("wait", "2")
        self.assertEqual((self.output("logs", "2"), self.checkpoints()), ("a\nb\nc\nd\n", []))
        return " ".join(self.json("status", "2")["notices"])

    def test_a_checkpoint_and_its_pin_outlast_a_shutdown(self):
        self.hold_between_devices()
        self.evenkeel("shutdown")
        self.finish()
        self.assertEqual(self.route("2"), [("a-0", "moved"), ("b-0", "exited")])

    def test_a_shutdown_saves_the_job_so_that_nothing_is_appended_twice(self):
        self.bring("surroundings")
        (self.folder / "in").write_text("a\nb\nc\nd\n")
        self.submit("./surroundings copy {} < in >> out 2>&1", ":::", "gate")
        until(lambda: self.lines("out") == ["a", "b"])
        self.evenkeel("shutdown")
        self.open_gate()
        self.evenkeel("wait", "1")
        self.assertEqual((self.lines("out"), self.route()[0][1]), (list("abcd"), "moved"))

    def test_a_move_keeps_what_others_write_and_a_second_resume_rolls_files_back(self):
        self.bring("surroundings", "ledger")
        (self.folder / "in").write_text("a\nb\nc\n")
        self.submit("--on", "a", "./surroundings copy {} < in > out 2>&1", ":::", "gate")
        until(lambda: self.lines("out") == ["a", "b"])
        with (self.folder / "out").open("a") as shared:
            shared.write("-\nmine\n")
        self.evenkeel("move", "1.1", "b-0")
        self.open_gate()
        self.evenkeel("wait", "1")
        self.assertEqual(self.lines("out"), ["a", "b", "c", "mine"])
        self.submit("--on", "a", "./ledger 100", ":::", "report")
        until(lambda: self.lines("report"))
        self.evenkeel("move", "2.1", "b-0")
        seen = len(self.lines("report"))
        until(lambda: len(self.lines("report")) > seen + 2)
        kill(self.processes("keeper"))
        self.evenkeel("wait", "2")
        self.assertEqual((self.logs("2"), self.lines("report")),
                         (self.unmoved("ledger", "100", "own"), self.lines("own")))

    def test_a_damaged_checkpoint_is_refused_and_the_job_starts_afresh(self):
        path = self.hold_between_devices()
        content = bytearray(path.read_bytes())
        content[-200] ^= 1
        path.write_bytes(content)
        self.assertIn("starts afresh: the checkpoint is damaged", self.finish())

    def test_another_jobs_checkpoint_is_refused(self):
        path = self.hold_between_devices()
        self.submit("--on", "a", "./surroundings copy {} < in", ":::", "gate-2")
        self.await_running("3")
        self.evenkeel("move", "3.1", "b-0")
        path.write_bytes(next(other for other in self.checkpoints() if other != path).read_bytes())
        self.open_gate(1)
        self.open_gate(2)
        self.evenkeel("wait", "3")
        self.assertIn("another job's", self.finish())

    def test_a_job_that_cannot_start_there_goes_back(self):
        self.set_devices({"kind": "a"}, {"kind": "b", "wrapper": ["false"]})
        self.bring("queens")
        self.submit("--on", "a", "./queens", ":::", "100")
        self.await_running()
        self.assertIn("goes back to a-0", self.refusal("move", "1.1", "b-0"))
        self.evenkeel("wait", "1")
        self.assertEqual(self.route(), [("a-0", "moved"), ("b-0", "not-resumed"), ("a-0", "exited")])
        self.assertEqual(self.logs("1"), self.unmoved("queens", "100"))

    def test_a_job_whose_checkpoint_cannot_be_written_runs_on(self):
        self.bring("queens")
        self.submit("--on", "a", "./queens", ":::", "100")
        self.await_running()
        (self.home / "output" / "1" / "1-1.checkpoint" / "in the way").mkdir(parents=True)
        self.assertIn("was not moved, and runs on: cannot write", self.refusal("move", "1.1", "b-0"))
        self.evenkeel("wait", "1")
        self.assertEqual((self.route(), self.logs("1")), ([("a-0", "exited")], self.unmoved("queens", "100")))

    def test_killing_any_process_at_any_step_loses_nothing(self):
        self.bring("stride")
        words, dice = ["60", "64", "48"], random.Random(2)
        expected = self.unmoved("stride", *words)
        steps = {"saving": lambda batch: self.checkpoints(), "resuming": lambda batch: len(self.route(batch)) > 1}
        for role in ("coordinator", "agent", "keeper", "helper", "program"):
            for step, reached in steps.items():
                with self.subTest(role=role, step=step):
                    batch = self.submit("--on", "a", "./stride 60 64", ":::", words[2])
                    until(lambda: self.output("logs", batch))
                    mover = self.start("move", f"{batch}.1", "b-0")
                    until(lambda: reached(batch) or mover.poll() is not None)
                    time.sleep(dice.uniform(0, 0.03))
                    kill(self.victims(role))
                    self.evenkeel("wait", batch)
                    self.assertEqual(self.logs(batch), expected)
                    mover.wait()

    def victims(self, role):
        def name_of(pid):
            return subprocess.run(["ps", "-o", "comm=", "-p", str(pid)], capture_output=True, text=True).stdout

        if role == "program":
            return [pid for pid in self.processes() if name_of(pid).startswith("part-")]
        if role == "helper":
            return self.processes("keeper", forks=True)
        return self.processes(role)


class SelfSaving(Moving, Case):
    DEVICES = Faults.DEVICES

    def train(self):
        (self.folder / "train.py").write_text(SELF_SAVING)
        self.submit("--on", "a,b", "--policy", "first-free", "--checkpoint-signal", "SIGUSR1",
                    "cd . && python3 train.py", ":::", "gate")
        self.await_running()

    def test_it_is_moved_by_hand_and_off_a_drained_device(self):
        self.train()
        follower = subprocess.Popen([PROGRAM, "logs", "1.1", "--follow"], env=self.env, stdout=subprocess.PIPE,
                                    text=True)
        self.addCleanup(follower.kill)
        self.evenkeel("move", "1.1", "b-0")
        self.evenkeel("devices", "drain", "b")
        until(lambda: len(self.route()) == 3)
        self.open_gate()
        followed = follower.communicate()[0]
        self.assertEqual(self.route(), [("a-0", "moved"), ("b-0", "moved"), ("a-0", "exited")])
        self.assertEqual(followed, self.output("logs", "1"))
        self.assertEqual(followed.split(), [str(step) for step in range(max(followed.count("\n"), 2))])

    def test_it_resumes_where_it_was_if_its_folder_cannot_be_kept(self):
        self.train()
        (self.home / "output" / "1" / "1-1.checkpoint" / "in the way").mkdir(parents=True)
        self.assertIn("runs on", self.refusal("move", "1.1", "b-0"))
        seen = len(self.output("logs", "1").split())
        until(lambda: len(self.output("logs", "1").split()) > seen)
        self.open_gate()
        self.evenkeel("wait", "1")
        steps = self.output("logs", "1").split()
        self.assertEqual((self.route(), steps), ([("a-0", "exited")], [str(step) for step in range(len(steps))]))

    def test_a_folder_that_is_away_for_a_while_does_not_cost_the_checkpoint(self):
        work = self.folder / "mounted"
        work.mkdir()
        (work / "train.py").write_text(SELF_SAVING)
        self.submit("--on", "a", "--checkpoint-signal", "USR1", "python3 train.py", ":::", "../gate", cwd=work)
        until(lambda: self.output("logs", "1"))
        self.evenkeel("shutdown")
        work.rename(self.folder / "away")
        self.assertIn(b"keeps its checkpoint", self.evenkeel("wait", "1", status=1).stderr)
        (self.folder / "away").rename(work)
        seen = len(self.output("logs", "1").split())
        self.evenkeel("retry", "1")
        until(lambda: len(self.output("logs", "1").split()) > seen)
        steps = self.output("logs", "1").split("\n")[:-1]
        self.assertEqual(steps, [str(step) for step in range(len(steps))])

    def test_a_shell_that_hides_its_status_does_not_end_it_and_deleted_inputs_stay_so(self):
        (self.folder / "train.py").write_text(SELF_SAVING)
        (self.folder / "once").touch()
        self.submit("--on", "a", "--checkpoint-signal", "USR1", "--input", "train.py", "--input", "once",
                    "ls once >&2 && rm once; python3 train.py {} | cat", ":::", str(self.folder / "gate"))
        until(lambda: self.output("logs", "1"))
        self.evenkeel("move", "1.1", "b-0")
        self.open_gate()
        self.evenkeel("wait", "1")
        self.assertEqual(self.route(), [("a-0", "moved"), ("b-0", "exited")])
        self.assertIn(b"No such file", self.logs("1")[1])

    def test_it_goes_back_if_it_fails_at_once_on_the_new_device(self):
        self.set_devices({"kind": "a"}, {"kind": "b", "wrapper": ["false"]})
        self.train()
        self.evenkeel("move", "1.1", "b-0", status=None)
        until(lambda: len(self.route()) == 3)
        self.assertEqual(self.route(), [("a-0", "moved"), ("b-0", "not-resumed"), ("a-0", "running")])

    def test_other_jobs_move_only_while_queued_or_if_restartable(self):
        self.submit("--on", "a", "--in-order", GATED, ":::", "1", "2")
        self.await_files("started-1")
        self.assertIn("cannot be moved", self.refusal("move", "1.1", "b-0"))
        self.assertIn("did you mean 'b-0'", self.refusal("move", "1.2", "b-00"))
        self.assertIn("job 1.2 runs on b-0", self.evenkeel("move", "1.2", "b").stderr.decode())
        self.evenkeel("cancel", "1")
        self.submit("--on", "a", "--restartable", GATED, ":::", "3")
        self.await_files("started-3")
        self.evenkeel("move", "2.1", "b-0")
        self.assertEqual(self.route("2"), [("a-0", "restarted"), ("b-0", "running")])
        self.assertIn("can catch", self.refusal("run", "--checkpoint-signal", str(int(signal.SIGKILL)), ":::", "true"))
