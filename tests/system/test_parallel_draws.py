"""Drawn combinations of options and awkward inputs, and every option's name, beside the real GNU parallel."""
import os
import random
import re
import shutil
import subprocess

from support import Case

AWKWARD = ["a", "b c", "it's", "$x", "-n", "", "*", "`id`", "a;b", '"q"', "\\", "~", "é", "{}", "#", "(", " lead",
           "trail ", "d/a.tar.gz", "x.y/z", "1,2", "A,b ,c", "0", "aXa"]
USUAL = ["{}", "{.}", "{/}", "{//}", "{/.}", "{#}", "x{}y", "{1}", "{2}", "{-1}", "{1/.}", "text"]
PLUS = ["{..}", "{+.}", "{+/}", "{+..}", "{/..}", "{:-none}", "{:1}", "{:1:2}", "{#a}", "{%a}", "{%%X.*}", "{/a/b}",
        "{//a/b}", "{^a}", "{,,A}", "{1/a/b}"]
PERL = ["{= s/a/b/ =}", "{= $_=uc =}", "{=1 $_=length =}", "{= $_=seq()*2 =}", "{= $_=$arg[1] =}"]
GROUPINGS = [[], [], ["-n2"], ["-N2"], ["-N0"], ["-L2"], ["-X"], ["-m"], ["--xargs"], ["-X", "-n3"], ["-m", "-n2"]]
READINGS = [[], [], [], ["-r"], ["--trim", "lr"], ["--trim", "r"], ["--colsep", ","], ["--colsep", "\\s*(,)\\s*"],
            ["--colsep", ",", "--trim", "n"], ["-E", "#"], ["--skip-first-line"], ["--link"]]
# No tag has {#}, for which GNU parallel now and then gives a later job's number.
OUTPUTS = [[], [], ["--tag"], ["--tagstring", "{/}\\t{1}"], ["-v"], ["-v", "--tag"], ["--lb"], ["--lb", "--tag"],
           ["--results", "r/{#}"], ["--results", "r{#}/"], ["--joblog", "log"], ["--workdir", "w{#}"]]
CUTS = [["--block", "7"], ["--block", "20"], ["--block", "1k"], ["-N1"], ["-N3"], ["-L2", "-N2"],
        ["-L2", "--block", "30"]]
MARKS = [[], [], ["--recstart", ">"], ["--recend", ";"], ["--recend", "\\n", "--recstart", ">"]]


def draw_arguments(dice):
    grouping, reading = dice.choice(GROUPINGS), dice.choice(READINGS)
    more, pieces = dice.choice([([], USUAL), (["--plus"], USUAL + PLUS), ([], USUAL + PERL),
                                (["-I", "@"], ["@", "x@", "{}"])])
    # After -E, GNU parallel does not know that its last full job is the last, and so does not spread it.
    if "-E" in reading and len(grouping) == 2:
        reading = []
    if grouping == ["-N0"]:
        pieces = ["{}", "{#}", "text"]
    options = [*grouping, *reading, *more, *dice.choice(OUTPUTS), f"-j{dice.randint(1, 3)}"]
    command = ["./show", *dice.sample(pieces, dice.randint(0, 3))]
    # Each source has an item that no option leaves out, as GNU parallel stumbles over an empty one.
    sources = [["first", "second", *dice.sample(AWKWARD, dice.randint(0, 4))]
               for _ in range(1 if grouping == ["-N0"] else dice.choice([1, 1, 2]))]
    if len(sources) > 1 or dice.random() < 0.5:
        return [*options, *command, *(word for source in sources for word in (":::", *source))], b""
    end, delimiter = dice.choice([("\n", []), ("\n", []), ("\0", ["-0"]), ("::", ["-d", "::"])])
    return [*options, *delimiter, *command], "".join(item + end for item in sources[0]).encode()


def draw_blocks(dice):
    text = "".join(f"{dice.choice(['>', '', ''])}{dice.randint(0, 99)}{dice.choice([';', ''])}\n"
                   for _ in range(dice.randint(1, 20)))
    cut = dice.choice(CUTS)
    marks = [] if "-L2" in cut else dice.choice(MARKS)
    options = [*cut, *marks, *dice.choice([[], [], ["--tagstring", "tag"]]), "-j2"]
    if not marks and dice.random() < 0.3:
        options += ["--header", ":"]
        text = "head\n" + text
    if len(cut) == 2 and cut[0] == "--block" and dice.random() < 0.4:
        return ["--pipepart", "-a", "../input", *options, "cat; echo . {#}"], text.encode()
    how = dice.choice([["--pipe", "cat; echo . {#}"], ["--pipe", "wc"], ["--cat", "cat {}; echo ."],
                       ["--fifo", "cat {}; echo ."]])
    return [*options, *how], text.encode()


class BesideGnuParallel(Case):
    def outcome(self, runner, words, text):
        place = self.folder / "place"
        shutil.rmtree(place, ignore_errors=True)
        place.mkdir()
        (self.folder / "input").write_bytes(text)
        (self.folder / "show").write_text('#!/bin/sh\nprintf "<%s>" "$@"; echo; echo said >&2; [ "$1" != a ]\n')
        (self.folder / "show").chmod(0o755)
        words = [word.replace("./show", f"{self.folder}/show") for word in words]
        result = subprocess.run([*runner, "-k", *words], input=text, env=self.env, cwd=place, capture_output=True)
        files = {path.relative_to(place): path.is_file() and path.read_bytes() for path in place.rglob("*")}
        for name, content in files.items():
            if name.name == "log":
                files[name] = sorted(row.split(b"\t")[:2] + row.split(b"\t")[4:] for row in content.splitlines())
        return result.returncode, result.stdout, files

    def compare(self, draw, count):
        first = int(os.environ.get("EVENKEEL_FIRST_SEED", "0"))
        for seed in range(first, first + count):
            words, text = draw(random.Random(seed))
            with self.subTest(seed=seed, words=words, input=text):
                self.assertEqual(self.outcome(["evenkeel", "run"], words, text),
                                 self.outcome(["parallel", "--will-cite"], words, text))

    def test_arguments(self):
        self.compare(draw_arguments, 90)

    def test_blocks(self):
        self.compare(draw_blocks, 40)

    def test_every_option_is_supported_or_refused_with_a_way_out(self):
        completion = subprocess.run(["parallel", "--shell-completion", "bash"], env=self.env, capture_output=True,
                                    text=True)
        names = re.findall(r"(?<=[ \"])--?\w[\w-]*", completion.stdout.partition("-W")[2])
        self.assertGreater(len(names), 250)
        for name in names:
            with self.subTest(option=name):
                # Either the option takes the first of these for its value, or it is done with at the second.
                result = self.evenkeel("run", name, "--help", "--help", status=None)
                if result.returncode != 0:
                    self.assertRegex(result.stderr.decode(),
                                     rf"GNU parallel's (--[\w-]+|{name}) is not supported; \S+ ")
