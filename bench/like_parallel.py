"""Streams through --pipe and --line-buffer, beside GNU parallel."""
import shlex
import statistics
import subprocess
import time

from support import Home, fresh_home, report

ROUNDS = 3
PIPE = ("yes 'a line of thirty-nine bytes and its end' | head -c 2000000000 | {} --pipe wc -l"
        " | awk '{{ sum += $1 }} END {{ print sum }}'")
WORK = {"--pipe through wc -l, 2 GB": (PIPE, 50_000_000),
        "--line-buffer, a million lines": ("{} --line-buffer seq ::: 250000 250000 250000 250000 | wc -l", 1_000_000),
        "  the same with --tag": ("{} --line-buffer --tag seq ::: 250000 250000 250000 250000 | wc -l", 1_000_000)}


def timed(home: Home, script: str, lines: int) -> float:
    start = time.monotonic()
    printed = subprocess.run(["sh", "-c", script], env=home.env, cwd=home.folder, stdout=subprocess.PIPE,
                             check=True).stdout
    if int(printed) != lines:
        raise RuntimeError(f"{script} counted {int(printed)} lines, not {lines}")
    return time.monotonic() - start


def streams(program: str) -> None:
    runners = (f"{shlex.quote(program)} run", "parallel --will-cite")
    with fresh_home(program) as home:
        for name, (script, lines) in WORK.items():
            pairs = [[timed(home, script.format(runner), lines) for runner in runners] for _ in range(ROUNDS)]
            report(f"{name}: Evenkeel", statistics.median(ours for ours, _ in pairs), "s")
            report("    over GNU parallel", statistics.median(ours / theirs for ours, theirs in pairs), most=1)
        peaks = [line for process in home.services() for line in (process / "status").read_text().splitlines()
                 if line.startswith("VmHWM:")]
        report("the sum of the services' peak memory", sum(int(line.split()[1]) for line in peaks) / 1000, "MB",
               most=200)
