"""Nothing is lost when a write fails, a disk fills or the power fails, and little output takes little room."""
import shutil
import subprocess
from pathlib import Path

from cluster_support import ClusterCase
from support import BUILD, GATED, PATIENCE, PROGRAM, Case, until

WATCHED = {"LD_PRELOAD": str(BUILD / "fakes" / "libwatched-disk.so")}


class FailedWrites(Case):
    def check_never_done_without_output(self, result, cause):
        self.assertEqual((self.states(), result.stdout[:6]), (["done", "failed"], b"\0" * 6))
        self.assertEqual(self.output("logs", "1.1"), "\0" * 10)
        self.assertRegex(result.stderr.decode(), f"job 1.2 failed on core-0: its output is lost: .*{cause}")

    def test_the_folder_for_output_is_a_file(self):
        (self.home / "output").touch()
        result = self.evenkeel("run", "head -c {} /dev/zero", ":::", "10", "60000", status=1)
        self.check_never_done_without_output(result, "Not a directory")

    def test_a_limit_on_the_size_of_files(self):
        subprocess.run(["prlimit", "--fsize=2000000", PROGRAM, "devices"], env=self.env, capture_output=True,
                       check=True)
        result = self.evenkeel("run", "head -c {} /dev/zero; true", ":::", "10", "2000100", status=1)
        self.check_never_done_without_output(result, "File too large")
        self.evenkeel("run", "true", ":::", *map(str, range(500)))

    def test_the_output_is_removed_while_the_job_runs(self):
        self.submit(f"head -c 60000 /dev/zero; {GATED}", ":::", "a")
        until(lambda: len(self.output("logs", "1")) == 60000)
        shutil.rmtree(self.home / "output")
        self.open_gate()
        self.assertIn(b"was removed while the job ran", self.evenkeel("wait", "1", status=1).stderr)

    def test_a_joblog_is_completed_before_it_is_resumed_from(self):
        self.env |= WATCHED
        job = ("--joblog", "log", f"{GATED}; echo {{}} >>ran", ":::", "a")
        self.submit(*job)
        self.await_files("started-a")
        (self.folder / "log.fatal").touch()
        self.open_gate()
        until(lambda: not (self.folder / "log.fatal").exists())
        self.evenkeel("run", "--resume", *job)
        self.assertEqual((self.lines("ran"), len(self.lines("log"))), (["a"], 2))


class Storage(Case):
    def test_small_outputs_take_no_file_even_if_they_were_watched(self):
        self.evenkeel("run", "echo", ":::", *map(str, range(300)))
        self.submit(f"echo {{}}; {GATED}; echo later", ":::", "a")
        until(lambda: self.output("logs", "2") == "a\n")
        self.open_gate()
        self.evenkeel("wait", "2")
        self.assertEqual([path for path in self.home.glob("output/**/*") if path.is_file()], [])
        self.assertEqual(self.output("logs", "1").split(), [*map(str, range(300))])
        self.assertEqual(self.output("logs", "2"), "a\nlater\n")

    def test_what_a_job_leaves_behind_may_print_until_its_batch_is_pruned(self):
        self.evenkeel("run", f"({GATED}; echo late; until [ -e again ]; do sleep 0.01; done; yes; echo $? >rc) &",
                      ":::", "a")
        self.open_gate()
        until(lambda: self.output("logs", "1") == "late\n")
        self.evenkeel("history", "prune")
        (self.folder / "again").touch()
        self.assertEqual(until(lambda: self.lines("rc")), ["141"])

    def test_a_prune_gives_the_room_back(self):
        self.evenkeel("run", "head -c 30000 /dev/zero; :", ":::", *map(str, range(300)))
        self.evenkeel("history", "prune")
        self.assertLess(sum(path.stat().st_size for path in self.home.rglob("*") if path.is_file()), 1_500_000)

    def test_a_full_log_is_rotated(self):
        (self.home / "evenkeel.log").write_text("an old line\n" * 400_000)
        self.evenkeel("run", "--halt", "now,fail=1", ":::", "false", status=1)
        self.assertEqual(len(self.lines("home/evenkeel.log.1")), 400_000)
        self.assertIn("--halt", self.lines("home/evenkeel.log")[0])


class PowerCuts(ClusterCase):
    def test_no_attempt_id_is_used_again(self):
        self.submit(f"echo $EVENKEEL_ATTEMPT >>ids; {GATED}", ":::", *"abc")
        until(lambda: self.lines("ids"))
        synced = {path: path.read_bytes() for path in self.home.glob("evenkeel.db*") if path.suffix != ".db-shm"}
        self.open_gate()
        self.evenkeel("wait", "1")
        self.kill_all("coordinator", "agent", "keeper")
        for path, content in synced.items():
            path.write_bytes(content)
        self.evenkeel("wait", "1")
        self.assertEqual(len(set(self.lines("ids"))), 6)

    def test_output_in_files_is_synced_with_its_name(self):
        self.evenkeel("shutdown")
        self.env |= WATCHED | {"EVENKEEL_FAKE_SYNCS": str(self.folder / "synced")}
        self.join("a")
        for batch, place in enumerate(("here", "there"), 1):
            self.evenkeel("run", "--on", place, ":::", "head -c 60000 /dev/zero")
            [output] = self.home.glob(f"output/{batch}/*")
            self.assertLessEqual({str(output), str(output.parent)}, set(self.lines("synced")))


class FullDisk(Case):
    """The home is on a small file system in a mount namespace of its own, which needs no root."""

    def setUp(self):
        super().setUp()
        devices = (self.home / "devices.toml").read_text()
        script = f"mount -t tmpfs -o size=8m none {self.home} && echo mounted && exec cat"
        self.holder = subprocess.Popen(["unshare", "-rm", "sh", "-c", script], stdin=subprocess.PIPE,
                                       stdout=subprocess.PIPE)
        self.addCleanup(self.holder.communicate)
        self.assertEqual(self.holder.stdout.readline(), b"mounted\n", "this test needs user namespaces")
        self.disk = Path(f"/proc/{self.holder.pid}/root{self.home}")
        (self.disk / "devices.toml").write_text(devices)
        self.addCleanup(self.evenkeel, "shutdown")

    def evenkeel(self, *words, status=0):
        inside = ["nsenter", "-t", str(self.holder.pid), "-U", "-m", "--preserve-credentials", f"-w{self.folder}"]
        result = subprocess.run([*inside, PROGRAM, *words], env=self.env, capture_output=True, stdin=subprocess.DEVNULL,
                                timeout=PATIENCE)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def test_dispatch_pauses_says_why_and_resumes_with_no_output_lost(self):
        self.submit(f"{GATED}; test {{}} = a || head -c 200000 /dev/zero", ":::", *"abcd")
        self.await_files("started-a", "started-b")
        with self.assertRaises(OSError), open("/dev/zero", "rb") as zeros, open(self.disk / "filler", "wb") as filler:
            shutil.copyfileobj(zeros, filler, 4096)
        self.open_gate()
        until(lambda: "full" in (self.json("status", "1")["waiting_for"] or ""))
        self.assertFalse((self.folder / "started-d").exists())
        self.assertIn("full", self.refusal("submit", ":::", "true"))
        (self.disk / "filler").unlink()
        self.evenkeel("wait", "1")
        self.assertEqual(len(self.evenkeel("logs", "1").stdout), 600000)
        self.assertEqual([len(job["attempts"]) for job in self.jobs()], [1] * 4)

    def test_a_job_that_fills_it_can_be_cancelled_and_pruned(self):
        self.submit("echo {} >>ran; cat /dev/zero; :", ":::", *map(str, range(3000)))
        until(lambda: shutil.disk_usage(self.disk).free == 0)
        self.evenkeel("cancel", "1")
        self.evenkeel("wait", "1", status=101)
        self.evenkeel("shutdown")
        self.assertEqual(set(self.states()), {"cancelled"})
        self.evenkeel("history", "prune")
        self.assertEqual(self.output("run", "echo", ":::", "room"), "room\n")
        self.assertLessEqual(len(self.lines("ran")), 2)


class FullAgent(ClusterCase):
    """The agent's cache and scratch folders are on 8 MB of their own."""

    def setUp(self):
        super().setUp()
        agents = self.folder / "home-a" / "agents"
        agent = self.join("a", before=["unshare", "-rm", "sh", "-c",
                                       f'mkdir {agents}; mount -t tmpfs -o size=8m none {agents}; exec "$@"', "-"])
        self.disk = Path(f"/proc/{agent.pid}/root{agents}")

    def measure(self, sizes, *options, **details):
        for number, size in enumerate(sizes):
            (self.folder / f"in{number}").write_bytes(bytes([number]) * size)
        return self.evenkeel("run", *options, "-k", "--input", "in{}", "wc -c <in{}", ":::",
                             *map(str, range(len(sizes))), **details)

    def test_its_cache_makes_room(self):
        sizes = [3_000_000, 3_000_000, 3_000_000, 6_000_000]
        self.assertEqual([*map(int, self.measure(sizes, "--on", "a").stdout.split())], sizes)

    def test_a_job_that_cannot_fit_runs_elsewhere_or_fails_and_says_why(self):
        result = self.measure([9_000_000] * 2, "--policy", "round-robin")
        self.assertEqual(result.stdout, b"9000000\n" * 2)
        self.assertIn(b"has no room for the input", result.stderr)
        self.assertIn(b"has no room for the input", self.measure([9_000_000], "--on", "a", status=1).stderr)

    def test_it_says_that_it_is_full_and_takes_work_again_when_it_is_not(self):
        with self.assertRaises(OSError):
            (self.disk / "filler").write_bytes(bytes(9_000_000))
        until(lambda: b"is full" in self.evenkeel("devices").stderr)
        self.assertIn(b"is full", self.evenkeel("submit", "--on", "a", ":::", "true").stderr)
        (self.disk / "filler").unlink()
        self.evenkeel("wait", "1")
