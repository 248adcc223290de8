"""Policies in simulation, on measured job lists and on fresh draws from the tables behind them."""
import csv
import json
import math
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import draws
from support import report

LEARNING_TARGETS = {"gpu-training": (1.10, 1.04), "gpu-energy": (1.10, 1.05), "opencl-kernels": (1.25, 1.12)}
FRESH_DRAWS = 8
SEEDS = 20


def simulate(program: str, jobs: Path, *options: str) -> dict[str, dict]:
    command = [program, "simulate", str(jobs), "--devices", str(jobs.parent / "devices.toml"), "--json", *options]
    return {entry["policy"]: entry for entry in json.loads(subprocess.check_output(command))}


def bound(jobs: Path, name: str = "makespan_s") -> float:
    return json.loads((jobs.parent / "bounds.json").read_text())[jobs.name][name]


def over_own_bound(result: dict) -> float:
    return result["makespan_s"] / result["lower_bound_s"]


def cold_and_warm(program: str, folder: Path) -> tuple[dict, dict]:
    return (simulate(program, folder / "first.csv")["plan"],
            simulate(program, folder / "second.csv", "--history", str(folder / "first.csv"))["plan"])


def baselines(program: str, data: Path) -> None:
    for name in LEARNING_TARGETS:
        for jobs in (data / name / "first.csv", data / name / "second.csv"):
            results = simulate(program, jobs, "--exact", "--policy", "first-free,earliest-finish,plan")
            for policy, result in results.items():
                report(f"{name} {jobs.name}, {policy}, exact, over the bound", result["makespan_s"] / bound(jobs))
            report("  Evenkeel's own bound over the linear relaxation", results["plan"]["lower_bound_s"] / bound(jobs))


def learning(program: str, data: Path) -> None:
    for name, (cold_target, warm_target) in LEARNING_TARGETS.items():
        cold, warm = cold_and_warm(program, data / name)
        report(f"{name}, cold, over the bound", cold["makespan_s"] / bound(data / name / "first.csv"), most=cold_target)
        report(f"{name}, warm", warm["makespan_s"] / bound(data / name / "second.csv"), most=warm_target)
        report(f"{name}, warm, share of times in the 80% range", warm["range_coverage"], least=0.7, most=0.9)


def fresh(program: str, data: Path) -> None:
    for name, targets in LEARNING_TARGETS.items():
        ratios = []
        for seed in range(FRESH_DRAWS):
            with tempfile.TemporaryDirectory() as folder:
                draws.write_scenario(data / name, Path(folder), random.Random(seed), other_mix=seed % 2 == 1)
                ratios.append([over_own_bound(result) for result in cold_and_warm(program, Path(folder))])
        for state, target, values in zip(("cold", "warm"), targets, zip(*ratios)):
            leeway = 0.15 if (name, state) == ("opencl-kernels", "cold") else 0.03
            report(f"{name}, {state}, mean of {FRESH_DRAWS} fresh draws and mixes", statistics.mean(values))
            report("  the worst of them", max(values), most=round(target + leeway, 2))


def exact(program: str, data: Path) -> None:
    ratios, seconds = {"plan": [], "min-min": []}, []
    for jobs in sorted((data / "braun").glob("*.csv")):
        start = time.monotonic()
        for policy, result in simulate(program, jobs, "--exact", "--policy", "plan,min-min").items():
            ratios[policy].append(result["makespan_s"] / bound(jobs))
        seconds.append(time.monotonic() - start)
    report("braun, min-min, mean over the bound", statistics.mean(ratios["min-min"]))
    report("braun, plan, mean over the bound", statistics.mean(ratios["plan"]), most=1.025)
    report("braun, the slowest matrix", max(seconds), "s", most=5)

    jobs = data / "gpu-energy" / "second.csv"
    results = simulate(program, jobs, "--exact", "--objective", "energy", "--policy", "first-free,earliest-finish,plan")
    for policy, result in results.items():
        report(f"gpu-energy, {policy}, energy over its bound", result["energy_j"] / bound(jobs, "energy_j"),
               most=1.02 if policy == "plan" else None)

    results = simulate(program, data / "gpu-training" / "stream.csv", "--exact", "--policy",
                       "first-free,earliest-finish,plan")
    for policy, result in results.items():
        report(f"stream, {policy}, mean response", result["mean_response_s"], "s")
    report("stream, plan over earliest-finish",
           results["plan"]["mean_response_s"] / results["earliest-finish"]["mean_response_s"], most=0.92)


def against_first_free(program: str, speeds: Iterable[float], command: str, count: int, seed: int) -> float:
    """`command` may show the job's size, a serial number, or a number that means nothing."""
    draw = random.Random(seed)
    kinds = {f"k{index}": speed for index, speed in enumerate(speeds)}
    with tempfile.TemporaryDirectory() as name:
        jobs = Path(name) / "jobs.csv"
        draws.write_devices(jobs.parent, {kind: 8 // len(kinds) for kind in kinds})
        with jobs.open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["command", *(f"seconds:{kind}" for kind in kinds)])
            for serial in range(count):
                size = math.ceil(1000 * draw.lognormvariate(0, 1))
                text = command.format(size=size, serial=serial, noise=draw.randrange(10**6))
                table.writerow([text, *(size / speed * draw.lognormvariate(0, 0.05) for speed in kinds.values())])
        results = simulate(program, jobs, "--policy", "plan,first-free")
    return results["plan"]["makespan_s"] / results["first-free"]["makespan_s"]


def harmless(program: str) -> None:
    for devices, speeds in (("one kind", [1]), ("equal kinds", [1] * 4), ("unequal", [1, 1.5, 2, 4])):
        for command in ("job {size}", "job", "job t{serial}", "job --seed {noise}"):
            ratios = [against_first_free(program, speeds, command, 200, seed) for seed in range(SEEDS)]
            report(f"{devices}, '{command}', plan over first-free", statistics.mean(ratios), most=1.02)


def scale(program: str, data: Path) -> None:
    costs = []
    for jobs, devices in ((10_000, 100), (100_000, 1000)):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            draws.write_large(data / "gpu-training", folder, jobs, devices, random.Random(1))
            command = [program, "simulate", str(folder / "jobs.csv"), "--devices", str(folder / "devices.toml"),
                       "--json"]
            start = time.monotonic()
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                result = json.load(process.stdout)[0]
                usage = os.wait4(process.pid, 0)[2]
            costs.append(time.monotonic() - start)
        what = f"{jobs:,} jobs on {devices:,} devices, learning"
        report(f"{what}, over the bound", over_own_bound(result), most=1.15)
        report(f"{what}, time", costs[-1], "s", most=30)
        report(f"{what}, peak memory", usage.ru_maxrss / 1e6, "GB", most=1)
    report("time for ten times the size", costs[1] / costs[0], "x", most=15)
