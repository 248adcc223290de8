"""`evenkeel api`, the Python package and the Snakemake profile."""
import json
import shutil
import signal
import subprocess
import sys
import textwrap

from support import GATED, PATIENCE, PROGRAM, ROOT, Case, until

PRELUDE = """
import asyncio, concurrent.futures as futures, os, pathlib, pickle, signal, subprocess, sys, threading, time
import evenkeel

def wait_for(name):
    while not os.path.exists(name):
        time.sleep(0.005)

def gated(name):
    pathlib.Path(f"started-{name}").touch()
    wait_for("gate")
    return name
"""


class Api(Case):
    def exchange(self, *requests):
        text = "".join((request if isinstance(request, str) else json.dumps(request)) + "\n" for request in requests)
        lines = [json.loads(line) for line in self.output("api", input=text.encode()).splitlines()]
        self.assertEqual({line["version"] for line in lines}, {1})
        return [line for line in lines if "event" not in line], [line for line in lines if "event" in line]

    def test_it_replies_and_tells_of_every_end(self):
        jobs = [{"name": "a", "command": ["echo", "a; b"]}, {"name": "b", "command": "exit 3", "after": ["a"]},
                {"command": "true", "after": "b"}]
        replies, events = self.exchange({"id": "x", "op": "submit", "jobs": jobs, "watch": True})
        self.assertEqual((replies[0]["id"], replies[0]["jobs"]), ("x", ["1.1", "1.2", "1.3"]))
        self.assertEqual([(event["job"], event["state"], event["exit_code"], event["cancelled_for"])
                          for event in events if event["event"] == "ended"],
                         [("1.1", "done", 0, None), ("1.2", "failed", 3, None), ("1.3", "cancelled", None, "1.2")])
        self.assertEqual((events[0]["event"], events[-1]["exit_status"]), ("ready", 2))
        replies, _ = self.exchange({"op": "logs", "target": "1.1"}, {"op": "status", "target": 1})
        self.assertEqual((replies[0]["stdout"], replies[1]["ended"]), ("a; b\n", True))

    def test_a_wrong_request_gets_an_error_and_the_next_is_served(self):
        replies, _ = self.exchange("{", {"op": "sumbit"}, {"op": "status", "version": 2}, {"op": "cancel"},
                                   {"op": "submit", "job": []},
                                   {"op": "submit", "jobs": [{"command": "a", "after": "b"}]},
                                   {"op": "submit", "options": ["--cpus", 99]}, {"op": "submit"})
        for reply, message in zip(replies, ("one JSON object", "did you mean 'submit'", "speaks version 1",
                                            "lacks 'target'", "did you mean 'jobs'", "job 1: no row", "--cpus 99")):
            self.assertIn(message, reply["error"])
        self.assertEqual(replies[-1]["batch"], 1)


class Executor(Case):
    def begin(self, script):
        (self.folder / "script.py").write_text(PRELUDE + textwrap.dedent(script))
        process = subprocess.Popen([sys.executable, "-B", "script.py"], cwd=self.folder, text=True,
                                   env=self.env | {"PYTHONPATH": str(ROOT / "python"), "PYTHONDONTWRITEBYTECODE": "1"},
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                   preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0):
        out, err = process.communicate(timeout=PATIENCE)
        self.assertEqual(process.returncode, status, err)
        self.assertEqual(list(self.folder.glob(".evenkeel-*")), [])
        return out.splitlines()

    def python(self, script):
        return self.finish(self.begin(script))

    def test_calls_run_in_the_callers_interpreter_and_futures_are_their_arguments(self):
        (self.folder / "lib").mkdir()
        (self.folder / "lib" / "mine.py").write_text("def double(x): return 2 * x")
        self.assertEqual(self.python("""
            sys.path.append("lib")
            import mine
            os.environ["COLOUR"] = "red"
            with evenkeel.Executor(cpus=2) as pool, futures.ThreadPoolExecutor() as threads:
                print(pool.submit(lambda: (sys.executable, os.getcwd())).result() == (sys.executable, os.getcwd()))
                print(*pool.map(os.getenv, ["COLOUR", "EVENKEEL_CPUS", "EVENKEEL_CALL_KEY"]))
                first = pool.submit(gated, 1)
                parts = [pool.submit(mine.double, first), threads.submit(gated, 10), pool.submit(abs, -100)]
                total = pool.submit(sum, parts)
                done = pool.command(["echo", "a; b"], after=[first])
                wait_for("started-1")
                while not done.job:
                    time.sleep(0.005)
                pathlib.Path("gate").touch()
                pool.submit(print, total, pool.submit(lambda ran: ran.stdout.strip(), done))
            """), ["True", "red 2 None", "112 a; b"])
        self.assertEqual([job["after"] for job in self.jobs() if job["command"].startswith("echo")], [["1.5"]])
        self.assertEqual(self.json("status", "1")["exit_status"], 0)

    def test_exceptions_come_back_with_their_tracebacks_and_reach_what_waits(self):
        self.assertEqual(self.python("""
            class Odd(Exception):
                def __init__(self, one, two):
                    super().__init__(one)
            def deep():
                wait_for("gate")
                raise KeyError("lost")
            def odd():
                raise Odd(1, 2)
            with evenkeel.Executor() as pool:
                first = pool.submit(deep)
                third = pool.submit(abs, pool.submit(abs, first))
                while not third.job:
                    time.sleep(0.005)
                pathlib.Path("gate").touch()
                print(repr(third.exception()), "in deep" in str(first.exception().__cause__))
                print(repr(pool.submit(abs, first).exception()))
                print(pool.submit(odd).exception())
                print(type(pool.submit(threading.Lock).exception()).__name__)
                print("status 137" in str(pool.submit(lambda: os.kill(os.getpid(), 9)).exception()))
                failed = pool.command("echo no >&2; exit 3")
                print(pool.command(["true"], after=[failed]).exception().returncode, repr(failed.result().stderr))
            try:
                evenkeel.Executor(cpus=99)
            except evenkeel.Error as refusal:
                print("--cpus 99" in str(refusal))
            """), ["KeyError('lost') True", "KeyError('lost')", "the call raised what cannot be pickled: Odd: 1",
                   "TypeError", "True", "3 'no\\n'", "True"])
        self.assertIn(b"KeyError: 'lost'", self.evenkeel("logs", "1.1").stderr)

    def test_a_refused_call_spares_those_sent_with_it_and_their_order(self):
        self.assertEqual(self.python("""
            with evenkeel.Executor() as pool:
                start = futures.Future()
                failing = pool.command("exit 1", after=[start])
                refused = [pool.command("x" * 200_000, after=[start]) for _ in range(20)]
                child = pool.command("touch ran", after=[failing])
                failing.add_done_callback(sys.exit)
                start.set_result(None)
                print(type(refused[0].exception()).__name__, child.exception().returncode, os.path.exists("ran"))
            """), ["Error 1 False"])

    def test_cancel_stops_what_runs_and_what_waits(self):
        self.assertEqual(self.python("""
            with evenkeel.Executor(max_workers=1) as pool:
                running = pool.submit(gated, "a")
                wait_for("started-a")
                child, queued = pool.submit(gated, running), pool.submit(gated, "b")
                while not (running.running() and queued.job):
                    time.sleep(0.005)
                print(queued.cancel(), running.cancel(), len(futures.wait([running, child, queued]).done))
                print(child.cancelled(), pool.submit(abs, -1).result())
                last = pool.submit(gated, "c")
                wait_for("started-c")
                dropped = pool.submit(gated, "d")
                pool.shutdown(wait=False, cancel_futures=True)
                pathlib.Path("gate").touch()
            print(last.result(), dropped.cancelled())
            """), ["True True 3", "True 1", "c True"])
        self.assertEqual(sorted(path.name for path in self.folder.glob("started-*")), ["started-a", "started-c"])

    def test_cancelling_its_batch_ends_the_executor(self):
        self.assertEqual(self.python("""
            with evenkeel.Executor(on=["core"], env={"SIZE": "9"}) as pool:
                print(pool.submit(os.getenv, "SIZE").result())
                subprocess.run(["evenkeel", "cancel", str(pool.batch)])
                try:
                    pool.submit(abs, 1).result()
                except evenkeel.Error as refusal:
                    print("batch 1 has" in str(refusal))
            """), ["9", "True"])

    def test_it_serves_asyncio_as_completed_and_threads(self):
        self.assertEqual(self.python("""
            async def main(pool):
                loop = asyncio.get_running_loop()
                print(await asyncio.gather(*(loop.run_in_executor(pool, pow, 2, n) for n in range(3))))
            with evenkeel.Executor() as pool, futures.ThreadPoolExecutor(4) as threads:
                asyncio.run(main(pool))
                made = threads.map(lambda n: pool.submit(abs, -n), range(20))
                print(sum(future.result() for future in futures.as_completed(list(made))))
            """), ["[1, 2, 4]", "190"])

    def test_it_carries_on_when_the_coordinator_is_killed_or_shut_down(self):
        process = self.begin("""
            with evenkeel.Executor() as pool:
                print(pool.submit(str.upper, pool.submit(gated, "a")).result(), pool.submit(abs, -1).result())
            """)
        self.await_files("started-a")
        self.kill_all("coordinator")
        until(lambda: self.processes("coordinator"))
        self.evenkeel("shutdown")
        self.open_gate()
        self.assertEqual(self.finish(process), ["A 1"])

    def test_its_jobs_end_with_it(self):
        for batch, number in enumerate((signal.SIGINT, signal.SIGKILL), 1):
            process = self.begin(f"""
                with evenkeel.Executor(scratch="{self.home}") as pool:
                    pool.submit(gated, {batch}).result()
                """)
            self.await_files(f"started-{batch}")
            process.send_signal(number)
            self.finish(process, -number)
            self.evenkeel("wait", str(batch), status=1)
            self.assertEqual(self.states(str(batch)), ["cancelled"])

    def test_a_result_that_its_job_did_not_write_is_not_unpickled(self):
        self.assertEqual(self.python("""
            class Trap:
                def __reduce__(self):
                    return os.mkdir, ("sprung",)
            def swap():
                pathlib.Path(sys.argv[2]).write_bytes(bytes(32) + pickle.dumps(Trap()))
                os._exit(0)
            with evenkeel.Executor() as pool:
                print("is not unpickled" in str(pool.submit(swap).exception()), os.path.exists("sprung"))
            """), ["True False"])

    def test_the_learner_sees_the_function_and_its_numbers_and_sizes(self):
        self.python("""
            def train(data, epochs, password):
                pass
            with evenkeel.Executor() as pool:
                pool.submit(train, bytes(5000), 30, password="hunter2")
            """)
        self.assertRegex(self.output("history", "export"),
                         r"\nscript.train data.size=5000 epochs=30 password=[a-z]{5} password.size=7,")
        self.assertEqual([self.json("predict", name)[0]["runs"] for name in ("script.train epochs=9", "script.test")],
                         [1, 0])

    def test_it_installs_from_a_wheel_and_from_git_and_runs_the_example(self):
        def run(*words):
            result = subprocess.run(words, cwd=self.folder, env=self.env, capture_output=True, text=True)
            self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
            return result.stdout

        shutil.copytree(ROOT / "python", self.folder / "repository" / "python")
        shutil.copy(ROOT / "examples" / "sweep.py", self.folder)
        author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
        for words in (["init"], ["add", "."], [*author, "commit", "-m."]):
            run("git", "-C", "repository", *words)
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", "repository/python")
        run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv")
        pip = ("venv/bin/python", "-m", "pip")
        for source in (*map(str, (self.folder / "dist").glob("*.whl")),
                       f"git+file://{self.folder}/repository#subdirectory=python"):
            run(*pip, "install", "--no-index", "--no-build-isolation", source)
            self.assertIn("py.typed", run(*pip, "show", "--files", "evenkeel"))
            self.assertRegex(run("venv/bin/python", "sweep.py"), r"^degree [35] at rate 0.1: error 0.0\d, on 2")
            run(*pip, "uninstall", "--yes", "evenkeel")


class Snakemake(Case):
    DEVICES = [{"kind": "core", "slots": 3}, {"kind": "card", "type": "gpu"}]

    def snakemake(self, snakefile, *options):
        (self.folder / "Snakefile").write_text(textwrap.dedent(snakefile))
        self.evenkeel("snakemake-profile", "my {lab}")
        # With CI set, Snakemake 7 asks how its jobs are doing every second, in place of every ten.
        process = subprocess.Popen(["snakemake", "--profile", "my {lab}", *options], cwd=self.folder, text=True,
                                   env=self.env | {"CI": "true"}, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                                   preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status):
        log = process.communicate(timeout=2 * PATIENCE)[0]
        self.assertEqual(process.returncode, status, log)
        return log

    def test_it_passes_needs_and_learns_by_rule_and_input_size(self):
        self.finish(self.snakemake("""
            rule train:
                input: "a.data"
                output: "model"
                resources: gpu=1, mem_mb=300
                shell: "echo $EVENKEEL_KIND >{output}"
            rule fetch:
                output: "{sample}.data"
                threads: 64
                shell: "head -c 4321 /dev/zero >{output}"
            """), 0)
        booked = [self.jobs(batch)[0]["attempts"][0]["booked"] for batch in "12"]
        self.assertEqual((booked[0]["slots"], booked[1]["memory_bytes"], self.lines("model")), (3, 300 << 20, ["card"]))
        self.assertRegex(self.output("history", "export"), r"\nrule.fetch sample=a,.*\nrule.train a.data,.*4321:a.data")

    def test_failed_and_cancelled_jobs_are_reported(self):
        process = self.snakemake(f"""
            rule all:
                input: "broken", "held"
            rule broken:
                output: "broken"
                shell: "false"
            rule held:
                output: "held"
                shell: "{GATED.format("a", "a")}"
            """, "--keep-going")
        self.await_files("started-a")
        until(lambda: len(self.json("status")) == 2)
        self.evenkeel("cancel", next(batch for batch in "12" if self.jobs(batch)[0]["label"] == "rule.held"))
        log = self.finish(process, 1)
        for text in ("Error in rule broken", "Error in rule held", "1 cancelled", "1 failed", "'evenkeel logs 1'"):
            self.assertIn(text, log)

    def test_ctrl_c_cancels_its_jobs(self):
        process = self.snakemake(f"""
            rule held:
                output: "held"
                shell: "{GATED.format("a", "a")}"
            """)
        self.await_files("started-a")
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=PATIENCE)
        self.evenkeel("wait", "1", status=1)
        self.assertEqual(self.states(), ["cancelled"])

    def test_it_can_queue_the_whole_example_at_once(self):
        shutil.copytree(ROOT / "examples" / "pipeline", self.folder, dirs_exist_ok=True)
        (self.folder / "samples.csv").write_text("sample,reads\nash,1500\n")
        self.finish(self.snakemake((self.folder / "Snakefile").read_text(), "--immediate-submit", "--notemp"), 0)
        self.evenkeel("wait")
        self.assertEqual(len(self.lines("variants.txt")), 5)

    def test_another_profile_is_not_overwritten(self):
        (self.folder / "config.yaml").write_text("jobs: 1\n")
        self.assertIn("another profile's", self.refusal("snakemake-profile", "."))
        self.evenkeel("snakemake-profile", "lab")
        self.assertIn(PROGRAM, (self.folder / "lab" / "evenkeel-status").read_text())
        self.assertIn("executor: cluster-generic", self.lines("lab/config.v8+.yaml"))
