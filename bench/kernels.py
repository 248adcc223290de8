"""Trained models on measured kernel times, and Rahmani et al.'s pipeline on this machine's OpenCL drivers."""
import csv
import io
import json
import math
import random
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path

import draws
from loaded import CPUS
from rahmani import POLICIES
from support import Home, fresh_home, report

SPLITS = 5
Rows = list[dict[str, str]]
# One core each, so that the two devices do not slow each other.
DEVICES = (f'[[device]]\nkind = "pocl"\nopencl = "basic"\ncpus = [{CPUS[0]}]\nenv = {{ POCL_DEVICES = "basic" }}\n'
           f'[[device]]\nkind = "rusticl"\nopencl = "llvmpipe"\ncpus = [{CPUS[-1]}]\n'
           'env = { RUSTICL_ENABLE = "llvmpipe", LP_NUM_THREADS = "1" }\n')
COUNTS = "launches,work_items,estimated_operations,estimated_float_operations,estimated_memory_accesses"


def held_out(home: Home, rows: Rows, key: Callable[[dict], object], seed: int, *options: str) -> tuple[Rows, float]:
    """Trains without a fifth of the keys. Returns the predictions for those, and the time to train."""
    keys = sorted({str(key(row)) for row in rows})
    chosen = set(random.Random(seed).sample(keys, len(keys) // 5))
    for name, wanted in (("train.csv", False), ("test.csv", True)):
        with (home.folder / name).open("w", newline="") as file:
            table = csv.DictWriter(file, list(rows[0]))
            table.writeheader()
            table.writerows(row for row in rows if (str(key(row)) in chosen) == wanted)
    seconds = home.timed("model", "train", "train.csv", "-o", "model", *options)
    return list(csv.DictReader(io.StringIO(home.run("model", "predict", "model", "test.csv")))), seconds


def misses(rows: Rows) -> list[float]:
    return [abs(math.log(float(row["predicted_seconds"]) / float(row["seconds"]))) for row in rows]


def explained(rows: Rows) -> float:
    variance = statistics.pvariance([math.log(float(row["seconds"])) for row in rows])
    return 1 - statistics.mean(miss ** 2 for miss in misses(rows)) / variance


def models(program: str, data: Path) -> None:
    rows = draws.rows_of(data / "opencl-kernels" / "runs.csv")
    # Debian's scikit-learn belongs to Debian's Python.
    peer = ["/usr/bin/python3", str(Path(__file__).with_name("extra_trees_peer.py")), "train.csv", "test.csv"]
    with fresh_home(program) as home:
        for what, key in (("runs", lambda row: row), ("kernels", lambda row: row["kernel"])):
            for seed in range(SPLITS):
                predicted, seconds = held_out(home, rows, key, seed)
                theirs = float(subprocess.check_output(peer, cwd=home.folder))
                report(f"unseen {what}, split {seed}, MAE (extra trees {theirs:.3f}; trained in {seconds:.1f} s)",
                       statistics.mean(misses(predicted)), most=0.32 if what == "runs" else round(theirs, 3))
        report("training on all runs", home.timed("model", "train", str(data / "opencl-kernels" / "runs.csv"), "-o",
                                                  "model"), "s", most=20)
        seconds = home.timed("model", "predict", "model", "train.csv")
        report("a prediction, with its share of loading", 1000 * seconds / (len(rows) - len(predicted)), "ms", most=1)


def judge_profile(home: Home) -> None:
    rows = draws.rows_of(home.folder / "runs.csv")
    report("runs in the profile", len(rows))
    for what, key, options in (("sizes", lambda row: (row["program"], row["data_size"]), []),
                               ("programs", lambda row: row["program"], []),
                               ("programs, without the counts", lambda row: row["program"], ["--without", COUNTS])):
        predicted = [row for seed in range(SPLITS) for row in held_out(home, rows, key, seed, *options)[0]]
        report(f"unseen {what}, MAE", statistics.mean(misses(predicted)))
        report("  1 - R2", 1 - explained(predicted), most=0.05 if what == "sizes" else None)


def experiment(home: Home, helpers: Path) -> None:
    suite = str(helpers / "evenkeel-suite")
    jobs = [f"{name} {round(int(low) * (int(high) / int(low)) ** position)}"
            for name, low, high in map(str.split, subprocess.check_output([suite, "--list"], text=True).splitlines())
            for position in (0.1, 0.2, 0.3, 0.45, 0.6)]
    random.Random(1).shuffle(jobs)

    def run(*options: str, more: str = "") -> list[float]:
        output = home.run("run", "-k", "--colsep", " ", "--kernel", f"{helpers}/kernels/{{1}}.cl", *options,
                          f"{suite} {{1}} {{2}} {more}", text="\n".join(jobs))
        return [float(line.split()[3]) for line in output.splitlines()]

    verified = run("--on", "opencl", more="--verify")
    print("| Policy | Finishing time | Total imbalance |\n| --- | --- | --- |")
    for policy in POLICIES:
        checksums = run("--on", "opencl", "--policy", policy)
        if not all(math.isclose(*pair, rel_tol=1e-3) for pair in zip(checksums, verified, strict=True)):
            raise SystemExit(f"a result under {policy} differs from the verified one")
        batch = max(entry["batch"] for entry in json.loads(home.run("status", "--json")))
        result = json.loads(home.run("report", str(batch), "--json"))
        print(f"| `{policy}` | {result['makespan_s']:.1f} s | {result['total_imbalance_s']:.0f} s |", flush=True)


def pipeline(program: str) -> None:
    helpers = Path(program).parents[1] / "libexec" / "evenkeel"
    with fresh_home(program, DEVICES) as home:
        report("features of the slowest kernel file, uncached", 1000 * max(
            min(home.timed("kernel", "features", str(path), f"-DRUN={run}") for run in range(3))
            for path in (helpers / "kernels").iterdir()), "ms", most=100)
        home.run("kernel", "profile", "-o", "runs.csv", "--budget", "4m")
        judge_profile(home)
        home.run("model", "train", "runs.csv", "-o", "model")
        home.run("model", "use", "model")
        jobs = "".join(f"{size}\n" for size in range(1, 2001))
        report("2,000 true jobs with --kernel and a model, over without", statistics.median(
            home.timed("run", "--kernel", str(helpers / "kernels" / "gemm.cl"), "true", text=jobs)
            / home.timed("run", "true", text=jobs) for _ in range(5)))
        experiment(home, helpers)
