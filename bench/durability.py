"""Whether the coordinator stays quick under long work, and sound under faults."""
import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from overhead import TWO_SLOTS, numbers
from support import Home, fresh_home, report

SEEDS = 100_000


def slowest_status(home: Home, *words: str, text: str = "") -> tuple[float, float]:
    """Runs the command and `status` side by side. Returns the command's time, and the longest of `status`."""
    with ThreadPoolExecutor(1) as pool:
        command = pool.submit(home.timed, *words, text=text)
        slowest = 0.0
        while not command.done():
            slowest = max(slowest, home.timed("status"))
            time.sleep(0.05)
        return command.result(), max(slowest, home.timed("status"))


def disk_use(paths: list[Path]) -> int:
    return sum(path.stat().st_blocks * 512 for path in paths)


def responsive(program: str) -> None:
    with fresh_home(program, TWO_SLOTS) as home:
        home.run("run", "true", text="1")
        seconds, slowest = slowest_status(home, "submit", "sleep 600; : {}", text=numbers(1_000_000))
        report("queueing 1,000,000 jobs", seconds, "s")
        report("the slowest status meanwhile", slowest, "s", most=1)
        report("the slowest while they are cancelled", slowest_status(home, "cancel", "2")[1], "s", most=1)
        report("and retried", slowest_status(home, "retry", "2")[1], "s", most=1)
    with fresh_home(program, TWO_SLOTS) as home:
        text = len(home.run("run", "/bin/echo a line of output from job number", text=numbers(200_000)))
        files = [path for path in home.folder.rglob("*") if not path.name.startswith("evenkeel.db")]
        report("disk for 200,000 jobs' output beyond the database, over its size", disk_use(files) / text, most=3)
        report("their database", disk_use([home.folder / "evenkeel.db"]) / 1e6, "MB")
        seconds, slowest = slowest_status(home, "history", "prune")
        assert json.loads(home.run("status", "--json")) == []
        report("pruning them", seconds, "s")
        report("the slowest status meanwhile", slowest, "s", most=1)


def cancelling(home: Home, count: int) -> float:
    batch = home.run("submit", "-j", str(count), "touch started/{}; exec sleep 600", text=numbers(count)).strip()
    while len(os.listdir(home.folder / "started")) < count:
        time.sleep(0.1)
    start = time.monotonic()
    for words in (["cancel", batch], ["wait", batch]):
        subprocess.run([home.program, *words], env=home.env, stderr=subprocess.DEVNULL)
    return (time.monotonic() - start) / count


def crowded(program: str) -> None:
    with fresh_home(program, TWO_SLOTS + '[[device]]\nkind = "held"\n') as home:
        def dispatch() -> float:
            return min(home.timed("run", "--on", "core", "true", text=numbers(2000)) for _ in range(5))

        home.run("devices", "drain", "held")
        batch = home.run("submit", "--on", "held", "true", text="1").strip()
        alone = dispatch()
        waits = [subprocess.Popen([program, "wait", batch], env=home.env, stderr=subprocess.DEVNULL)
                 for _ in range(300)]
        time.sleep(10)
        report("dispatch beside 300 idle waits, over that without", dispatch() / alone, most=1.1)
        home.run("cancel", batch)
        for wait in waits:
            wait.wait()
    with fresh_home(program, TWO_SLOTS) as home:
        (home.folder / "started").mkdir()
        few = cancelling(home, 500)
        report("time to cancel each of 2,000 running jobs, over each of 500", cancelling(home, 2000) / few, most=1.5)


def faults(program: str) -> None:
    simulator = Path(program).with_name("fault_simulator")
    cores = len(os.sched_getaffinity(0))
    share = -(-SEEDS // cores)
    runs = [subprocess.Popen([simulator, str(1 + core * share), str(share)], stdout=subprocess.PIPE, text=True)
            for core in range(cores)]
    outputs = [run.communicate()[0].splitlines() for run in runs]
    failures = [line for lines in outputs for line in lines if line.startswith("seed ")]
    crashes = [run for run in runs if run.returncode not in (0, 1)]
    print(*failures[:20], sep="\n", end="\n" if failures else "")
    report(f"seeds of the fault simulator that fail, of {share * cores:,}", len(failures) + len(crashes), most=0)
