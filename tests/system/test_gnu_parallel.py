"""Output and exit status, side by side with the real GNU parallel."""
import subprocess

from support import Case

AWKWARD = ["a b", "it's", "$x", "-n", "", "*", "`id`", "a;b", '"q"', "\\", "~", "é", "''", "{}", "#", "a\tb", "(", "&"]
PATHS = ["d/a.tar.gz", "/a", "a/", ".", "a.b/c", "", "/", "a//b", ".rc", "my dir/my file.txt"]
FILES = {"one": b"a\nb c\n", "two": b"1\n2\n3\n", "table": b"name,size\nx y,1\nz, 2\n", "empty": b"", "open": b"a\nb"}

# Each is a command line, or a command line and its standard input.
TABLE = [
    ["echo", ":::", "a", "b", "c"],
    ["printf '[%s]\\n'", ":::", *AWKWARD],
    ["--dry-run", "echo", ":::", *AWKWARD],
    ["printf '[%s]' {} {.} {/} {//} {/.}; echo", ":::", *PATHS],
    ["echo", ":::", "a", "b", ":::", "1", "2", "3"],
    ["echo", ":::", "a", "b", "c", ":::+", "1", "2"],
    ["echo {3}-{1}-{-2}", ":::", "a", "b", ":::+", "1", "2", ":::", "x", "y"],
    ["echo {1/.} {2//} {-1.} {9}x", ":::", "d/a.c", ":::", "e/f/g.h"],
    ["echo", "::::", "one", "two"],
    ["echo", "::::", "one", "::::+", "two"],
    ["echo", "::::", "one", ":::", "x", "y"],
    ["-a", "one", "-a", "two", "echo"],
    ["-a", "one", "echo", ":::", "x"],
    ["--arg-file=open", "echo"],
    ["echo x", "::::", "empty"],
    ["printf '[%s]'", "::::", "empty", "one"],
    ["echo x", ":::"],
    ["echo", ":::", "two\nlines"],
    (["echo"], b"a\n\nb c\n"),
    (["echo", "::::", "-", "two"], b"a\nb\n"),
    (["echo"], b""),
    (["-0", "printf '[%s]'"], b"a\nb\0c d\0\0\xff\xfe\0"),
    (["printf %s"], b"\xff\xc3(\n"),
    ([], b"echo one\necho two | tr a-z A-Z\nexit 3\n"),
    [":::", "echo a", "echo $((1 + 2))"],
    [":::", "echo", "printf", ":::", "a", "b"],
    ["{} x", ":::", "echo a", "echo b"],
    ["A={} sh -c 'echo $A'", ":::", "a b"],
    ["echo {#} {}", ":::", "a", "b", "c"],
    ["echo {#}", ":::", "a", "b"],
    ["-j1", "echo {%} $PARALLEL_SEQ", ":::", "a", "b"],
    ["echo { } {a} ${HOME:+set} '{print}'", ":::", "x"],
    ["echo pre{}post", ":::", "a", ":::", "b"],
    ["--colsep", ",", "echo {2}:{1}", "::::", "table"],
    (["--colsep", "\\t", "printf '[%s]'"], b"a\t\tb c\n"),
    (["-C", " +", "echo {2} {-1}"], b"a   b c\n"),
    (["--colsep", "\\|", "echo {2}"], b"a|b\n"),
    ["--colsep", ",", "--header", ":", "echo {size} {name} {name.} {2}", "::::", "table"],
    ["--header", ":", "echo {b/} {a}", ":::", "a", "1", "2", ":::", "b", "x/y"],
    ["-N2", "echo", ":::", "a", "b", "c"],
    ["-N", "2", "echo {2}+{1} x{}y", ":::", "a", "b c", "d"],
    ["-N3", "echo", ":::", "a", "b", ":::", "1", "2"],
    ["-N0", "echo hello", ":::", "a", "b"],
    ["-q", "printf", "[%s]\\n", "$HOME", "a  b", "x{}", ":::", *AWKWARD],
    ["-q", "--dry-run", "echo", "it's", "{}", ":::", "a", ":::", "b c"],
    ["-qj1", "sh", "-c", "echo $0 $1", "slot {%}", ":::", "a"],
    ["--tag", "printf 'one\\ntwo\\n'; :", ":::", "a", "b c"],
    ["--tag", "printf 'no end'; :", ":::", "a", ":::", "1", "2"],
    ["--tag", "--dry-run", "echo", ":::", "a b"],
    ["--", "echo", "-n", ":::", "a"],
    ["echo", "--tag", "-k", ":::", "a"],
    ["exit", ":::", "0", "1", "2", "0"],
    ["exit 1; :", ":::", *map(str, range(100))],
    ["exit 1; :", ":::", *map(str, range(120))],
    ["kill -9 $$; :", ":::", "a", "b"],
    ["no-such-program", ":::", "a"],
    ["--retries", "3", "echo try; exit", ":::", "1", "0"],
    ["--timeout", "2", "echo {}; sleep", ":::", "0", "600"],
    ["-j1", "--halt", "now,fail=1", "echo {}; exit {}", ":::", "0", "7", "0"],
    ["-j1", "--halt", "soon,fail=2", "echo {}; exit {}", ":::", "5", "0", "6", "0"],
    ["-j1", "--halt", "now,success=1", "echo {}; exit {}", ":::", "1", "0", "2"],
    ["-j1", "--halt", "soon,done=2", "echo {}; exit {}", ":::", "0", "3", "0"],
    ["-j1", "--halt", "soon,fail=50%", "echo {}; exit {}", ":::", "1", "0", "2", "0"],
    ["-j1", "--halt", "2", "echo {}; exit {}", ":::", "4", "0"],
    ["--halt", "never", "exit", ":::", "4", "0"],
    ["-j0", "echo", ":::", "a"],
    ["-j", "200%", "echo", ":::", "a"],
    ["--jobs=+1", "echo", ":::", "a"],
    (["--csv", "printf '[%s]'"], b'"a,b",c\n"x""y", z \n\n"p\nq",r\n'),
    (["-d", "", "printf '[%s]'"], b"a\n\n\nb\nc\n\nd"),
    (["-L1", "printf '[%s]'"], b"a \nb\n\nc\n"),
    ["-j3", "-s", "20", "-X", "echo", ":::", *map(str, range(1, 21))],
    ["--plus", "echo {##} {0#} {}", ":::", "a", "b", "c", ":::", "a", "b", "c", "d"],
    ["--rpl", "{%(.*?)} s/$$1//", "--rpl", "UP $_=uc", "echo {%.c} {2%c} UP", ":::", "a.c", ":::", "cd"],
    ["--er", "@", "--bnr", "@@", "--seqreplace", "N", "--parens", "<<>>", "echo @ @@ N <<s/a/b/>> {.}", ":::", "d/a.b"],
    ["--skip-first-line", "echo", "::::", "table", ":::", "x", "y"],
    (["--pipe", "--skip-first-line", "-N2", "cat; echo ."], b"a\nb\nc\nd\n"),
    (["--pipe", "-N1", "--regexp", "--recend", "\\n", "--recstart", "@.*/1", "cat; echo ."],
     b"@a/1\n@I\n@a/2\n@b/1\n@I\n"),
    ["--header", ":", "echo {=a s/1/x/ =} {b}", ":::", "a", "1", ":::", "b", "2"],
    ["--arg-sep", ",,", "echo", ":::", ",,", "a", "b"],
    ["-j1", "--process-slot-var", "S", "--nice", "3", "echo $S $(nice)", ":::", "a"],
    ["-S", "2/:", "--nonall", "--tag", "echo here"],
    (["--pipe", "-N2", "--rrs", "--recstart", ">", "--recend", ";", "cat; echo ."], b">a;>b;c;>d;"),
    (["--pipe", "-N1", "--regexp", "--recend", "\\d+", "cat; echo ."], b"a1b22c3"),
    (["--pipe", "--block", "3", "--recend", "", "cat; echo ."], b"abcdefgh"),
    (["--pipe", "--header", "(#.*\\n)*", "-N1", "cat"], b"#a\n#b\n1\n2\n"),
    ["--pipepart", "-j2", "--block", "-1", "wc -c", "::::", "table"],
    ["--no-such-option", "echo", ":::", "a"],
    ["--halt", "sometimes", "echo", ":::", "a"],
    ["--resume", "echo", ":::", "a"],
    ["echo", "::::", "missing"],
]


class SameAsGnuParallel(Case):
    def setUp(self):
        super().setUp()
        for name, content in FILES.items():
            (self.folder / name).write_bytes(content)

    def parallel(self, *words, input=b""):
        return subprocess.run(["parallel", "--will-cite", *words], input=input, env=self.env, cwd=self.folder,
                              capture_output=True)

    def test_table(self):
        for row in TABLE:
            words, text = row if isinstance(row, tuple) else (row, b"")
            with self.subTest(words=words):
                theirs = self.parallel("-k", *words, input=text)
                ours = self.evenkeel("run", "-k", *words, input=text, status=None)
                self.assertEqual(ours.returncode, theirs.returncode)
                if theirs.returncode != 255:
                    self.assertEqual(ours.stdout, theirs.stdout)

    def test_skipped_jobs_are_the_same_but_are_no_failures(self):
        for words in (["--plus", "echo {#} {choose_k}", ":::", "a", "b", "c", ":::", "a", "b", "c", "d"],
                      ["echo", "{=", "skip()", "if", "/b/", "=}", "{#}", ":::", "a", "b", "c"]):
            self.assertEqual(self.evenkeel("run", "-k", *words).stdout, self.parallel("-k", *words).stdout)

    def test_standard_error_is_kept_apart(self):
        words = ["-k", "--tag", "echo out; echo err >&2; :", ":::", "a", "b"]
        self.assertEqual(self.evenkeel("run", *words).stderr, self.parallel(*words).stderr)

    def test_joblogs_agree_and_each_resumes_the_others(self):
        def steady_columns(name):
            rows = [line.split("\t") for line in self.lines(name)]
            return sorted(row[:2] + row[4:] for row in rows)

        words = [":::", "echo a", "exit 3", "kill -9 $$"]
        self.parallel("--joblog", "theirs", *words)
        self.evenkeel("run", "--joblog", "ours", *words, status=2)
        self.assertEqual(steady_columns("ours"), steady_columns("theirs"))
        self.assertEqual(self.output("run", "--resume", "--joblog", "theirs", *words, "echo b"), "b\n")
        self.assertEqual(self.parallel("--resume", "--joblog", "ours", *words, "echo b").stdout, b"b\n")

    def test_the_calling_shell_runs_the_jobs_so_exported_functions_work(self):
        del self.env["PARALLEL_SHELL"]
        script = 'cat() { [[ $1 == a ]] && echo "function $1"; }; export -f cat; evenkeel run cat ::: a; true'
        result = subprocess.run(["bash", "-c", script], env=self.env, capture_output=True)
        self.assertEqual(result.stdout, b"function a\n")
