"""Two pinned one-core devices, shared with real background programs."""
import json
import os
import random
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from support import Home, fresh_home, report

CPUS = sorted(os.sched_getaffinity(0))[:2]
DEVICES = f'[[device]]\nkind = "core"\ncount = 2\ncpus = {CPUS}\n'
SETTLING = 3
NEIGHBOURS = {"cpu": ["sh", "-c", "while :; do :; done"],
              "memory": ["dd", "if=/dev/zero", "of=/dev/null", "bs=64M", "status=none"],
              "disk": ["python3", "-c", "import os\nf = os.open('.', os.O_TMPFILE | os.O_WRONLY | os.O_DSYNC)\n"
                                        "while True: os.pwrite(f, bytes(65536), 0)"]}
PROGRAMS = {"cpu": "awk 'BEGIN { for (i = 0; i < 6000000; i++) s += i * i }'",
            "memory": "dd if=/dev/zero of=/dev/null bs=64M count=40 status=none",
            "disk": "shred -n 500 -s 64K scratch-$EVENKEEL_DEVICE"}
NEW_PROGRAM = "gzip -c numbers >/dev/null"


@contextmanager
def neighbours(home: Home, *on_each_cpu: Sequence[str], one_login: bool = False) -> Iterator[None]:
    processes = [subprocess.Popen(["taskset", "-c", str(cpu), *NEIGHBOURS[name]], cwd=home.folder,
                                  start_new_session=not one_login)
                 for cpu, names in zip(CPUS, on_each_cpu) for name in names]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def follow(program: str) -> None:
    job = "awk 'BEGIN { for (i = 0; i < 1000000; i++) s += i }'; echo $EVENKEEL_DEVICE"
    delays = []
    with fresh_home(program, DEVICES) as home:
        for move in range(11):
            busy = move % 2
            with neighbours(home, *(["cpu"] * 2 * (cpu == busy) for cpu in (0, 1)), one_login=True):
                start = last_wrong = time.monotonic()
                while (now := time.monotonic()) < start + 9:
                    if home.run("run", ":::", job).strip() == f"core-{busy}":
                        last_wrong = now
                    time.sleep(0.1)
            delays.append(last_wrong - start)
    report("moves of the load, of 10, after which lone jobs missed for over 8 s", sum(d > 8 for d in delays[1:]),
           most=1)
    report("the longest time until they followed", max(delays[1:]), "s")


def ranks(values: Sequence[float]) -> list[float]:
    ordered = sorted(values)
    return [ordered.index(value) + ordered.count(value) / 2 for value in values]


def run_everywhere(home: Home, commands: Sequence[str], held_out: bool = False) -> Iterator[tuple[str, dict]]:
    """A held-out run ends by failing, so that neither the net nor the learner learns from it."""
    text = "".join(f'{command}; test -z "$HELD_OUT"\n' for command in commands)
    batches = [home.run("submit", "--in-order", "--on", device, text=text, env={"HELD_OUT": "1" * held_out}).strip()
               for device in ("core-0", "core-1")]
    for batch in batches:
        subprocess.run([home.program, "wait", batch], env=home.env, stderr=subprocess.DEVNULL, check=False)
    for batch in batches:
        for number, command in enumerate(commands, 1):
            yield command, json.loads(home.run("why", f"{batch}.{number}", "--json"))["attempts"][0]


def judge(what: str, runs: dict[str, list[dict]], idle: dict[str, float]) -> None:
    correlations = []
    for model in ("yalb_delay", "neuro_delay"):
        pairs = [[(run["reason"][model], run["elapsed_s"] / idle[command]) for run in attempts]
                 for command, attempts in runs.items()]
        correlations.append(statistics.correlation(*map(ranks, zip(*sum(pairs, [])))))
        draw = random.Random(1)
        choices = [draw.sample(draw.choice(pairs), 4) for _ in range(1000)]
        slowdown = statistics.mean(min(machines, key=lambda pair: pair[0])[1] / min(actual for _, actual in machines)
                                   for machines in choices)
        report(f"{what}, {model}, Spearman", correlations[-1])
        report("  slowdown against the best of 4 machines", slowdown, "x")
    report(f"{what}, 1 - the better correlation", 1 - max(correlations), most=0.1)


def delay(program: str) -> None:
    draw = random.Random(1)
    known = list(PROGRAMS.values())
    with fresh_home(program, DEVICES) as home:
        (home.folder / "numbers").write_text("".join(f"{draw.random()}\n" for _ in range(150_000)))
        for device in ("core-0", "core-1"):
            (home.folder / f"scratch-{device}").touch()
        idle, runs = defaultdict(list), defaultdict(list)
        for command, attempt in run_everywhere(home, [*known, NEW_PROGRAM] * 5):
            idle[command].append(attempt["elapsed_s"])
        for held_out in [False] * 20 + [True] * 15:
            load = [draw.choices(list(NEIGHBOURS), (3, 2, 1), k=draw.randrange(6)) for _ in CPUS]
            with neighbours(home, *load, one_login=draw.random() < 0.25):
                time.sleep(SETTLING)
                for command, attempt in run_everywhere(home, known + [NEW_PROGRAM] * held_out, held_out):
                    runs[command] += [attempt] * held_out
    medians = {command: statistics.median(times) for command, times in idle.items()}
    judge("held-out runs", {command: runs[command] for command in known}, medians)
    for name, command in PROGRAMS.items():
        pairs = [(run["reason"]["neuro_delay"], run["elapsed_s"] / medians[command]) for run in runs[command]]
        report(f"  the {name} program alone, neuro_delay", statistics.correlation(*map(ranks, zip(*pairs))))
    judge("held-out program", {NEW_PROGRAM: runs[NEW_PROGRAM]}, medians)


def jacobi(program: str) -> None:
    solver = Path(program).parents[1] / "bench" / "jacobi"
    tasks = "".join(f"{solver} 400 800 {seed}\n" for seed in range(1, 41))
    policies = ("round-robin", "dpwp", "adaptive", "plan")
    with fresh_home(program, DEVICES) as home:
        home.run("run", text=tasks)
        for name, load in (("even", (0, 0)), ("partly loaded", (1, 0)), ("heavily loaded", (4, 1))):
            with neighbours(home, *(["cpu"] * count for count in load)):
                time.sleep(SETTLING)
                rounds = [[home.timed("run", "--policy", policy, text=tasks) for policy in policies] for _ in range(3)]
            seconds = dict(zip(policies, map(statistics.median, zip(*rounds))))
            for policy in policies:
                report(f"{name}, {policy}", seconds[policy], "s")
            report(f"{name}, adaptive over the better of round-robin and dpwp",
                   seconds["adaptive"] / min(seconds["round-robin"], seconds["dpwp"]), most=1.05)
            report(f"{name}, plan over adaptive", seconds["plan"] / seconds["adaptive"], most=1)


def telemetry(program: str) -> None:
    with fresh_home(program, DEVICES) as home, neighbours(home, ["cpu"], ["cpu"]):
        sleepers = [subprocess.Popen(["sleep", "60"]) for _ in range(400)]
        home.run("submit", "sleep", ":::", "60", "60")
        time.sleep(SETTLING)
        report("the services with both cores busy and 400 more processes", home.percent_of_a_core(20), "%", most=1)
        for sleeper in sleepers:
            sleeper.kill()
            sleeper.wait()
        report("devices probe", home.timed("devices", "probe"), "s", most=10)
