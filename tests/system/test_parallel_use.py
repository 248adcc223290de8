"""What GNU parallel's users bring, where a comparison of output cannot show it: timing, crashes, settings, sheets."""
import csv
import json
import signal
import subprocess

from cluster_support import ClusterCase, command_line
from support import GATED, Case, kill, until

TALKER = "echo {} early; printf half; " + GATED + "; echo ' late'"


class LiveOutput(Case):
    def test_lines_come_while_the_job_runs_and_never_in_halves(self):
        run = self.start("run", "--lb", "--tag", TALKER, ":::", "a", "b")
        self.assertEqual({run.stdout.readline() for _ in "ab"}, {b"a\ta early\n", b"b\tb early\n"})
        self.kill_all("coordinator")
        self.open_gate()
        self.assertEqual(sorted(run.stdout.read().splitlines()), [b"a\thalf late", b"b\thalf late"])

    def test_keeping_order_shows_only_the_first_job_live(self):
        run = self.start("run", "-k", "--lb", TALKER, ":::", "a", "b")
        self.open_gate("b")
        self.assertEqual(run.stdout.readline(), b"a early\n")
        until(lambda: self.states() == ["running", "done"])
        self.open_gate()
        self.assertEqual(run.stdout.read(), b"half late\nb early\nhalf late\n")

    def test_ungrouped_output_and_the_command_come_at_once(self):
        run = self.start("run", "-u", "-t", TALKER, ":::", "a")
        self.assertEqual(run.stdout.read(12), b"a early\nhalf")
        self.assertIn(b"echo a early", run.stderr.readline())
        self.open_gate()
        self.assertEqual(run.wait(), 0)

    def test_results_in_tables_and_files(self):
        self.evenkeel("run", "-k", "--results", "r.csv", "--header", ":", "echo {}; exit 2", ":::", "n", "a b", "=1+1",
                      status=2)
        with (self.folder / "r.csv").open() as table:
            self.assertEqual([(row["n"], row["Stdout"], row["Exitval"]) for row in csv.DictReader(table)],
                             [("a b", "a b\n", "2"), ("'=1+1", "'=1+1\n", "2")])
        row = json.loads(self.output("run", "--results", "-.json", "echo {} >&2", ":::", 'x"y'))
        self.assertEqual((row["V"], row["Stderr"], row["Seq"]), (['x"y'], 'x"y\n', 1))
        name = self.output("run", "--files", "--tmpdir", ".", "echo", ":::", "kept").strip()
        self.assertEqual(self.lines(name), ["kept"])

    def test_a_folder_of_results_serves_resume_and_can_be_written_later(self):
        self.evenkeel("run", "--results", "r", "echo {} >> ran; echo {}", ":::", "a/b")
        self.evenkeel("run", "--results", "r", "--resume", "echo {} >> ran; echo {}", ":::", "c", "a/b")
        self.assertEqual((self.lines("ran"), self.lines("r/1/a\\_b/stdout")), (["a/b", "c"], ["a/b"]))
        self.assertIn("evenkeel logs", self.refusal("submit", "--results", "r", "echo", ":::", "a"))
        self.evenkeel("logs", "2", "--results", "later/{}.txt")
        self.assertEqual(self.lines("later/c.txt"), ["c"])


class Remote(ClusterCase):
    def test_live_output_has_no_gap_or_repeat_after_the_coordinator_restarts(self):
        self.join("far")
        run = self.start("run", "--on", "far", "--lb", "seq 1 20000; " + GATED + "; seq 20001 40000", ":::", "a")
        first = [run.stdout.readline() for _ in range(20000)]
        self.kill_all("coordinator")
        self.open_gate()
        self.assertEqual([int(line) for line in first + run.stdout.readlines()], list(range(1, 40001)))

    def test_blocks_reach_other_machines_unless_the_host_is_this_one(self):
        self.join("far")
        text = b"".join(b"%d\n" % number for number in range(100_000))
        self.assertEqual(self.evenkeel("run", "--on", "far", "-k", "--pipe", "--block", "200k", "cat",
                                       input=text).stdout, text)
        self.assertEqual(set(self.output("run", "-S", ":", "echo $EVENKEEL_KIND; :", ":::", *"abcdef").split()),
                         {"here"})


class Pipes(Case):
    def blocks(self):
        return list(self.home.glob("blocks/*/*"))

    def test_every_try_gets_the_same_block_and_then_it_is_removed(self):
        command = "cat > got{#}.$(ls got{#}.* 2>&- | wc -l); [ -e got{#}.2 ]"
        self.evenkeel("run", "--pipe", "-N2", "--retries", "2", command, input=b"a\nb\nc\n", status=2)
        self.evenkeel("shutdown")
        self.evenkeel("retry", "1")
        self.evenkeel("wait", "1")
        self.assertEqual([self.lines(f"got{job}.{attempt}") for job in (1, 2) for attempt in range(3)],
                         [["a", "b"]] * 3 + [["c"]] * 3)
        until(lambda: not self.blocks())

    def test_an_endless_producer_is_held_back(self):
        with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as producer:
            run = self.start("run", "--pipe", "--block", "8M", GATED.replace("{}", "{#}"), stdin=producer.stdout)
            self.await_files("started-1", "started-2")
            until(lambda: len(self.blocks()) >= 12)
            self.open_gate(1)
            self.await_files("started-3")
            self.assertLess(len(self.blocks()), 25)
            run.terminate()
            run.wait()
            producer.kill()
        self.evenkeel("shutdown")
        self.evenkeel("history", "prune")
        until(lambda: not self.blocks())

    def test_the_learner_sees_the_size_of_a_block(self):
        self.evenkeel("run", "--pipe", "wc -l", input=b"x\n" * 617)
        self.assertIn("1234:/dev/stdin", self.output("history", "export"))

    def test_a_file_that_has_shrunk_fails_the_job(self):
        (self.folder / "data").write_text("line\n" * 10)
        self.evenkeel("devices", "drain", "core")
        self.submit("--pipepart", "--block", "1k", "-a", "data", "cat")
        (self.folder / "data").write_text("line\n")
        self.evenkeel("devices", "resume", "core")
        self.evenkeel("wait", "1", status=1)
        self.assertIn(b"no longer all in", self.evenkeel("logs", "1").stderr)

    def test_round_robin_deals_to_one_job_a_slot(self):
        dealt = self.output("run", "-k", "-j2", "--round-robin", "--header", ":", "-N1", "echo $(cat)",
                            input=b"h\n1\n2\n3\n")
        self.assertEqual(dealt, "h 1 3\nh 2\n")

    def test_resume_goes_by_the_blocks_number(self):
        words = ["run", "-k", "--pipe", "-N1", "--joblog", "log", "--resume-failed"]
        self.evenkeel(*words, "grep -v b", input=b"a\nb\nc\n", status=1)
        self.assertEqual(self.output(*words, "cat", input=b"a\nb\nc\n"), "b\n")
        self.assertIn("block 1 has 3 bytes", self.refusal(*words, "cat", input=b"aa\nb\nc\n"))


class Pacing(Case):
    def test_starts_are_delayed(self):
        self.evenkeel("run", "--delay", "0.3", "--joblog", "log", "true", ":::", "a", "b", "c")
        starts = sorted(float(row.split("\t")[2]) for row in self.lines("log")[1:])
        self.assertGreater(min(starts[1] - starts[0], starts[2] - starts[1]), 0.29)

    def test_nothing_starts_without_the_free_memory(self):
        self.submit("--memfree", "1000T", "true", ":::", "a")
        until(lambda: "--memfree" in (self.json("status", "1")["waiting_for"] or ""))
        self.assertEqual(self.output("run", "--memfree", "1k", "--load", "1000", "echo", ":::", "b"), "b\n")
        self.assertEqual(self.states(), ["queued"])

    def test_a_job_far_past_the_median_is_stopped(self):
        self.evenkeel("run", "--in-order", "--timeout", "5000%", "sleep", ":::", "0.02", "0.02", "0.02", "600",
                      status=1)
        self.assertEqual(self.jobs()[3]["attempts"][0]["outcome"], "timed-out")

    def test_the_cap_follows_its_file(self):
        (self.folder / "cap").write_text("1\n")
        run = self.start("run", "-j", "cap", GATED, ":::", "a", "b", "c", "d")
        self.await_files("started-a")
        self.assertEqual(self.states().count("running"), 1)
        (self.folder / "cap").write_text("3\n")
        until(lambda: self.states().count("running") == 3)
        self.open_gate()
        self.assertEqual(run.wait(), 0)

    def test_an_expression_gets_the_slot_that_the_job_really_has(self):
        rows = self.output("run", "-j3", "echo {= $_ = slot() * 10 =} $PARALLEL_JOBSLOT", ":::",
                           *"abcdefgh").splitlines()
        self.assertEqual([int(row.split()[0]) / int(row.split()[1]) for row in rows], [10] * 8)

    def test_a_job_can_ask_that_no_more_start(self):
        run = self.start("run", "-j1", "kill -HUP $PARALLEL_PID; " + GATED + "; echo {}", ":::", "a", "b")
        self.await_files("started-a")
        until(lambda: self.states() == ["running", "cancelled"])
        self.open_gate()
        self.assertEqual(run.stdout.read(), b"a\n")

    def test_a_signal_to_its_parallel_pid_ends_the_run(self):
        run = self.start("run", "echo $PARALLEL_PID > pid; " + GATED, ":::", "a")
        self.await_files("started-a")
        kill([int(self.lines("pid")[0])], signal.SIGTERM)
        self.assertEqual(run.wait(), -signal.SIGTERM)


class Settings(Case):
    def test_the_variable_the_config_file_and_profiles(self):
        (self.folder / ".parallel").mkdir()
        (self.folder / ".parallel" / "config").write_bytes(b"\xef\xbb\xbf# mine\r\n--tag\r\n--color\r\n")
        (self.folder / ".parallel" / "loud").write_text("-v")
        result = self.evenkeel("run", "touch", ":::", "x", env={"PARALLEL": "--dry-run"})
        self.assertEqual((result.stdout, (self.folder / "x").exists()), (b"x\ttouch x\n", False))
        self.assertRegex(result.stderr.decode(), r"config: GNU parallel's --color is not supported")
        self.assertEqual(self.output("run", "-J", "loud", "echo", ":::", "x"), "echo x\nx\n")
        self.assertEqual(self.output("run", "--plain", "echo", ":::", "x", env={"PARALLEL": "--tee"}), "x\n")
        self.assertIn("in $PARALLEL: GNU parallel's --tee",
                      self.refusal("run", "echo", ":::", "x", env={"PARALLEL": "--tee"}))

    def test_abbreviations(self):
        self.assertEqual(self.output("run", "--dry", "--Keep_Order", "echo", ":::", "a"), "echo a\n")
        self.assertIn("--joblog, --jobs", self.refusal("run", "--jo", "1", "echo", ":::", "a"))

    def test_env_evenkeel_brings_what_is_not_exported(self):
        del self.env["PARALLEL_SHELL"]
        for shell in ("bash", "zsh"):
            script = (f'eval "$(evenkeel shell {shell})"\nwork() {{ echo "$1 $word ${{list[@]}} ${{#big}}"; }}\n'
                      "word=\"it's \\$x\"; list=(1 2); big=$(printf %200000s)\n"
                      "alias say='work'\nenv_evenkeel say ::: 'a;b'\n")
            result = subprocess.run([shell, "-c", script], env=self.env, cwd=self.folder, capture_output=True,
                                    text=True)
            self.assertEqual((result.stdout, result.stderr), ("a;b it's $x 1 2 200000\n", ""), shell)

    def test_one_perl_runs_only_for_expressions(self):
        for words, count in ((["--plus", "--tagstring", "{/a/b}"], 0), (["--tagstring", "{= 1 =}{= 2 =}"], 1)):
            run = self.start("run", *words, GATED, ":::", str(count))
            self.await_files(f"started-{count}")
            self.assertEqual(sum(b"perl" in command_line(pid)[:20] for pid in self.processes()), count)
            self.open_gate(count)
            self.assertEqual(run.wait(), 0)

    def test_arguments_are_no_code_to_perl(self):
        hostile = "@{[`touch made`]} $(touch made)"
        self.assertEqual(self.output("run", "--rpl", "{x(.)} s/$$1/T/", "echo", "{xt}", ":::", hostile),
                         hostile.replace("t", "T", 1) + "\n")
        self.assertIn("syntax error", self.refusal("run", "echo {= ( =}", ":::", "a"))
        self.assertFalse((self.folder / "made").exists())

    def test_resume_with_job_numbers_after_the_list_is_edited(self):
        words = ["run", "-k", "--joblog", "log", "--resume", "echo {} > out{#}; echo {} {#}", ":::"]
        self.evenkeel(*words, "1", "2")
        self.assertEqual(self.output(*words, "new", "2", "1"), "new 3\n")
        self.assertEqual([self.lines(f"out{number}") for number in (1, 2, 3)], [["1"], ["2"], ["new"]])


class Sheets(Case):
    CLEAN = "sample,reads,rate\ns1,a b.fq,0.5\nsé,\"c,d.fq\",2\n"
    JOBS = "echo s1 'a b.fq' 0.5\necho 'sé' 'c,d.fq' 2\n"

    def read(self, content, *options, command="echo {sample} {reads} {rate}", status=0):
        (self.folder / "sheet.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        result = self.evenkeel("run", "--dry-run", *(options or ("--table",)), "sheet.csv", command, status=status)
        return result.stdout.decode(), result.stderr.decode()

    def test_a_sheet_gives_the_same_jobs_however_it_was_saved(self):
        for content in (self.CLEAN, self.CLEAN.replace("\n", "\r\n").encode("utf-8-sig"), self.CLEAN.encode("utf-16"),
                        "Sample\n\n" + self.CLEAN.replace("\ns", "\n,,\n\ns"), self.CLEAN.replace("\n", "\r"),
                        'sep=;\n"Sample"; READS ;Rate;\ns1;a b.fq\u00a0;0.5;\nsé;c,d.fq;2;',
                        "rate\tSAMPLE\treads\n0.5\ts1\ta b.fq\n2\tsé\tc,d.fq\n"):
            self.assertEqual(self.read(content), (self.JOBS, ""), content)
        self.assertEqual(self.read("My run\nSample\na\n\nb\n", command="echo {sample}"), ("echo a\necho b\n", ""))

    def test_what_is_doubtful_gets_a_message(self):
        jobs, said = self.read("sample;reads;rate\ns1;a b.fq;0,5\nsé;c,d.fq;2\n")
        self.assertEqual((jobs, "row 2, column 'rate'" in said), (self.JOBS, True))
        self.assertIn("row 4, column 'reads' is empty", self.read(self.CLEAN + "s3,,1\n")[1])
        for content, message in ((self.CLEAN.encode("cp1252"), "not UTF-8"), (self.CLEAN * 2, "second header"),
                                 (self.CLEAN + "Total\n", "row 4"),
                                 (self.CLEAN.replace("reads", "read"), "nearest is {read}")):
            self.assertIn(message, self.read(content, status=255)[1])

    def test_only_what_looks_like_a_column_is_refused(self):
        for name in ("{raeds%.fq}", "{size (MB)}", "{2nd}"):
            self.assertIn("is no column", self.read(self.CLEAN, command="echo {sample} " + name, status=255)[1])
        text = "${HOME} {a,b} {1..3} '{print $1}' { a }"
        self.assertIn(text, self.read(self.CLEAN, command="echo {sample} " + text)[0])
        self.assertIn("one row", self.read(self.CLEAN, "-n2", "--table", status=255)[1])

    def test_a_header_that_does_not_match_gets_a_warning(self):
        said = self.read("Sample;reads\ns1;a\n", "--header", ":", "--colsep", ",", "-a", command="echo {sample}")[1]
        self.assertRegex(said, r"\{sample\} is no column.*Sample;reads.*--table")

    def test_blank_lines_and_trailing_spaces_get_one_warning(self):
        for content, line in (("a\n\nb \n", "line 2 is blank"), ("a\nb \n\n", "line 2 ends in white space")):
            jobs, said = self.read(content, "-a", command="ls")
            self.assertEqual((len(jobs.splitlines()), said.count("\n"), line in said), (3, 1, True))
