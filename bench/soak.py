"""200,000 jobs, while services are killed and batches cancelled at random."""
import json
import os
import random
import signal
import subprocess
import time
from collections import Counter

from overhead import TWO_SLOTS
from support import Home, fresh_home, report

BATCHES = 100
JOBS = 2000


def footprint(home: Home) -> tuple[int, int]:
    """The kilobytes and open files of the coordinator and the agent."""
    core = [path
            for path in home.services() if (path / "cmdline").read_text().split("\0")[1] in ("coordinator", "agent")]
    return (sum(int((path / "status").read_text().split("RssAnon:")[1].split()[0]) for path in core),
            sum(len(list((path / "fd").iterdir())) for path in core))


def disturb(home: Home, dice: random.Random) -> None:
    time.sleep(dice.uniform(0, 0.3))
    for victim in dice.sample(services := home.services(), min(len(services), 1)):
        try:
            os.kill(int(victim.name), signal.SIGKILL)
        except ProcessLookupError:
            pass


def soak(program: str) -> None:
    dice, faults, footprints = random.Random(1), Counter(), []
    with fresh_home(program, TWO_SLOTS) as home:
        def quietly(*words: str) -> None:
            subprocess.run([program, *words], env=home.env, stderr=subprocess.DEVNULL, check=False)

        for turn in range(BATCHES):
            expected = "".join(f"{turn}-{job}\n" for job in range(JOBS))
            batch = home.run("submit", "/bin/echo", text=expected).strip()
            # A kill would also end any leak, so the second half has none.
            for _ in range(2 * (turn < BATCHES // 2)):
                disturb(home, dice)
                faults["kills"] += 1
            if dice.random() < 0.3:
                faults["cancels"] += 1
                for words in (["cancel", batch], ["wait", batch], ["retry", batch]):
                    quietly(*words)
            quietly("wait", batch)
            jobs = json.loads(home.run("status", batch, "--json"))["jobs"]
            whole = [job["state"] for job in jobs] == ["done"] * JOBS and home.run("logs", batch) == expected
            if not whole:
                faults["batches with a loss"] += 1
                undone = [job for job in jobs if job["state"] != "done"]
                print(f"  batch {batch} lost", f"{len(undone)} jobs, such as {undone[0]}" if undone else "output")
            footprints += [footprint(home)] * (turn >= BATCHES // 2)
    report(f"batches that lost a job or its output, in {faults['kills']} kills and {faults['cancels']} cancels",
           faults["batches with a loss"], most=0)
    for index, what in enumerate(("kilobytes", "open files")):
        early, late = (max(sample[index] for sample in part) for part in (footprints[10:20], footprints[-10:]))
        report(f"{what} at the end ({late}), over 60,000 jobs before", late / early, most=1.1)
