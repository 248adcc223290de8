"""Queueing, retrying, resuming, and what is learned."""
import os

from support import GATED, Case, until


class Batches(Case):
    def test_status_has_the_documented_fields(self):
        self.evenkeel("run", "exit", ":::", "0", "3", status=1)
        status = self.json("status", "1")
        self.assertEqual((status["batch"], status["eta_s"]), (1, 0))
        self.assertEqual([(job["id"], job["command"], job["state"], job["exit_code"]) for job in status["jobs"]],
                         [("1.1", "exit 0", "done", 0), ("1.2", "exit 3", "failed", 3)])
        self.assertLessEqual({"device", "predicted_s", "elapsed_s"}, set(status["jobs"][0]["attempts"][0]))

    def test_resume_matches_by_command_after_the_list_is_edited(self):
        job = "echo {} >>ran; test {} != bad"
        self.evenkeel("run", "--joblog", "log", job, ":::", "a", "bad", "b", status=1)
        self.evenkeel("run", "--joblog", "log", "--resume", job, ":::", "new", "b", "a", "a", "bad")
        self.assertEqual(sorted(self.lines("ran")), ["a", "a", "b", "bad", "new"])
        self.evenkeel("run", "--joblog", "log", "--resume-failed", job, ":::", "new", "b", "bad", status=1)
        self.assertEqual(self.lines("ran")[5:], ["bad"])

    def test_retry_runs_only_what_did_not_succeed(self):
        self.evenkeel("run", "--joblog", "log", "echo {} >>ran; test -e {}", ":::", ".", "later", status=1)
        (self.folder / "later").touch()
        self.evenkeel("retry", "1")
        self.evenkeel("wait", "1")
        self.assertEqual(sorted(self.lines("ran")), [".", "later", "later"])
        self.assertEqual(len(self.lines("log")), 4)

    def test_retrying_one_job_of_a_halted_batch_does_not_hide_its_failure(self):
        result = self.evenkeel("run", "-j1", "--in-order", "--halt", "now,fail=1", ":::", "false", "true", status=1)
        self.assertIn(b"job 1.1, exit 1: false", result.stderr)
        self.evenkeel("retry", "1.2")
        self.assertNotIn(b"--halt", self.evenkeel("wait", "1", status=1).stderr)

    def test_resume_survives_a_cut_row_and_other_line_ends(self):
        self.evenkeel("run", "--joblog", "log", "echo", ":::", "a")
        log = self.folder / "log"
        log.write_bytes(log.read_bytes() + b"2\t:\t17")
        for expected in ("b\n", ""):
            self.assertEqual(self.output("run", "--joblog", "log", "--resume", "echo", ":::", "a", "b"), expected)
        log.write_bytes(log.read_bytes().replace(b"\n", b" \r"))
        self.assertEqual(self.output("run", "--dry-run", "--joblog", "log", "--resume", "echo", ":::", "a", "b"), "")

    def test_after_waits_for_success_and_is_cancelled_by_failure(self):
        self.submit(f"{GATED}; echo first >>order", ":::", "a")
        self.submit("--after", "1", ":::", "echo second >>order; false")
        self.submit("--after", "2", ":::", "echo third >>order")
        self.assertIn("waiting for batch 1", self.output("why", "2.1"))
        self.open_gate()
        self.assertIn(b"batch 2 did not succeed", self.evenkeel("wait", "3", status=1).stderr)
        self.evenkeel("run", "--after", "2", ":::", "echo late >>order", status=1)
        self.assertEqual(self.lines("order"), ["first", "second"])

    def test_a_drained_device_finishes_its_job_and_starts_none_even_after_a_restart(self):
        self.set_devices({"kind": "core"})
        self.submit(GATED, ":::", "a", "b")
        self.await_files("started-a")
        self.evenkeel("devices", "drain", "core-0")
        self.open_gate()
        until(lambda: self.states()[0] == "done")
        self.evenkeel("shutdown")
        self.assertIn("drained", self.json("status", "1")["waiting_for"])
        self.assertEqual(self.states(), ["done", "queued"])
        self.evenkeel("devices", "resume", "core-0")
        self.evenkeel("wait", "1")

    def test_j_caps_and_overbooks(self):
        self.submit("-j1", GATED, ":::", "a", "b")
        self.assertEqual(self.states("1"), ["running", "queued"])
        self.evenkeel("cancel", "1")
        self.evenkeel("wait", "1", status=2)
        self.submit("-j5", GATED, ":::", *"cdefgh")
        self.assertEqual(self.states("2").count("running"), 5)

    def test_a_device_that_fails_everything_is_set_aside(self):
        self.set_devices({"kind": "broken"}, {"kind": "good"})
        result = self.evenkeel("run", "--retries", "2", "test $EVENKEEL_KIND = good && sleep 0.02; exit $?; :", ":::",
                               *map(str, range(20)))
        self.assertIn(b"broken-0 is set aside", result.stderr)
        self.assertEqual([device["set_aside"] for device in self.json("devices")], [True, False])
        self.assertEqual({lesson["kind"] for lesson in self.json("history", "export")}, {"good"})
        self.assertEqual(self.output("run", "--on", "broken", "echo", ":::", "still usable"), "still usable\n")

    def test_retry_avoids_the_device_where_the_job_failed(self):
        self.set_devices({"kind": "broken"}, {"kind": "good"})
        self.evenkeel("run", "--policy", "round-robin", "test $EVENKEEL_KIND = good; exit $?; :", ":::", *"abcdefgh",
                      status=4)
        self.evenkeel("retry", "1")
        self.assertIn(b"broken-0 is set aside", self.evenkeel("wait", "1").stderr)

    def test_jobs_that_failed_for_a_common_cause_are_retried_as_new_ones(self):
        self.set_devices({"kind": "slow"}, {"kind": "fast"})
        self.teach([(f"test -e mended -a {size}", kind, seconds)
                    for kind, seconds in [("slow", 500), ("fast", 5)] for size in range(6)])
        self.evenkeel("run", "test -e mended -a", ":::", *"12345", status=5)
        (self.folder / "mended").touch()
        self.evenkeel("retry", "1")
        self.assertNotIn(b"set aside", self.evenkeel("wait", "1").stderr)
        self.assertEqual({job["attempts"][-1]["kind"] for job in self.jobs()}, {"fast"})

    def test_one_job_goes_to_the_fastest_device_and_why_says_so(self):
        self.set_devices({"kind": "slow"}, {"kind": "fast"})
        self.teach([("true 1", kind, seconds) for kind, seconds in [("slow", 50), ("fast", 5)] * 5])
        self.evenkeel("run", "true", ":::", "1")
        attempt = self.json("why", "1.1")["attempts"][0]
        self.assertEqual(attempt["device"], "fast-0")
        options = {option["kind"]: round(option["predicted_s"] / 5) for option in attempt["reason"]["options"]}
        self.assertEqual(options, {"fast": 1, "slow": 10})

    def test_the_eta_includes_the_longest_job_and_is_never_zero(self):
        (self.folder / "work").write_text("#!/bin/sh\nexec sleep 600\n")
        (self.folder / "work").chmod(0o755)
        self.teach([(f"./work {size}", "core", size / 1000) for size in (1, 10, 100, 1000, 10000) * 3])
        self.submit("--policy", "first-free", "./work", ":::", "1", "1", "1", "100000")
        self.assertGreater(self.json("status", "1")["eta_s"], 50)
        self.evenkeel("cancel", "1")
        self.submit("./work", ":::", "1")
        until(lambda: any(attempt["elapsed_s"] > 0.5 for attempt in self.jobs("2")[0]["attempts"]))
        self.assertGreater(self.json("status", "2")["eta_s"], 0.1)

    def test_a_large_batch_is_queued_whole(self):
        self.submit("sleep 600; :", input="".join(f"{number}\n" for number in range(100_000)).encode())
        self.assertEqual(self.json("status")[0]["counts"]["queued"], 99_998)
        self.assertIn("--all lists all 100,000 jobs", self.output("status", "1"))


class History(Case):
    def predicted(self, *words):
        return self.json("predict", "--", *words)[0]

    def test_file_sizes_are_learned_from_a_gnu_parallel_joblog(self):
        rows = ["Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand"]
        for name, megabytes in zip("abcdefz", (1, 2, 4, 8, 16, 32, 100)):
            (self.folder / name).touch()
            os.truncate(self.folder / name, megabytes << 20)
            rows.append(f"1\t:\t1.0\t{megabytes * 3 if name != 'z' else 0.001:10.3f}\t0\t0\t{int(name == 'z')}\t0\t"
                        f"pack {name}")
        (self.folder / "log").write_text("\n".join(rows) + "\n")
        self.assertEqual(self.json("history", "import", "log"), {"imported": 6, "already_known": 0})
        self.assertEqual(self.json("history", "import", "log"), {"imported": 0, "already_known": 6})
        self.assertAlmostEqual(self.predicted("pack", "z")["predicted_s"], 300, delta=60)

    def test_export_and_import_carry_everything_and_hold_no_formula(self):
        (self.folder / "my input").write_text("x")
        (self.folder / "f.json").write_text('{"size": 3, "shape": "a b"}')
        self.evenkeel("run", "--features", "f.json", "true", ":::", "x")
        self.evenkeel("run", input=b"cat 'my input'\n=1 2>/dev/null || true\necho \xff ',' \\\"\n")
        exported = self.evenkeel("history", "export").stdout
        self.assertIn(b"\"'=1", exported)
        self.assertIn(b"shape='a b' size=3", exported)
        self.evenkeel("shutdown")
        for path in self.home.glob("evenkeel.db*"):
            path.unlink()
        self.evenkeel("history", "import", "-", input=exported)
        self.assertEqual(self.evenkeel("history", "export").stdout, exported)

    def test_an_option_of_another_action_is_refused_and_not_ignored(self):
        self.evenkeel("run", ":::", "true")
        for words in ("history prune --kind x", "kernel runs --json", "model use none --group g",
                      "devices probe --init", "cluster list --off"):
            self.assertIn("does not take", self.refusal(*words.split()))
        self.assertEqual(self.json("wait", "1")["counts"]["done"], 1)
        self.assertIn("--join", self.refusal("agent"))

    def test_prune_shrinks_the_home_and_keeps_what_was_learned(self):
        def size():
            self.evenkeel("shutdown")
            return sum(path.stat().st_size for path in self.home.rglob("*") if path.is_file())

        self.evenkeel("run", "head -c 20000 /dev/zero; :", ":::", *map(str, range(300)))
        before = size(), self.predicted("head -c 20000 /dev/zero; : 5")
        self.assertEqual(self.json("history", "prune", "--older-than", "1d"), {"batches_removed": 0})
        self.assertEqual(self.json("history", "prune"), {"batches_removed": 1})
        self.assertLess(size(), before[0] / 10)
        self.assertEqual(self.predicted("head -c 20000 /dev/zero; : 5"), before[1])
        self.assertEqual(before[1]["runs"], 300)
        self.assertIn("pruned", self.refusal("status", "1"))
        self.assertEqual(self.submit(":::", "true"), "2")
