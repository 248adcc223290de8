"""Rahmani et al.'s comparison, on measured kernel times: three CPUs and three GPUs, 100 jobs, 100 draws."""
import csv
import random
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

import draws
from simulated import simulate

DRAWS = 100
JOBS = 100
# kind: (count, type, cores, GHz, idle watts, active watts). Active watts are the makers' rated power, and
# idle watts are assumed. Like the paper's cluster, it has one better pair of CPU and GPU, and two lesser ones.
DEVICES = {"i7-6700k": (1, "cpu", 8, 4.2, 15, 91), "gtx1080": (1, "gpu", 2560, 1.733, 15, 180),
           "i5-3350": (2, "cpu", 4, 3.3, 15, 69), "k20c": (2, "gpu", 2496, 0.706, 15, 225)}
SIZES = {"medium": ("tiny", "small"), "heavy": ("medium", "large"), "mixed": ("tiny", "small", "medium", "large")}
POLICIES = ("least-loaded", "least-connections", "device-suitability", "round-robin", "weighted-round-robin", "plan")
FIGURES = ("total_imbalance_s", "makespan_s", "energy_j")
LAUNCHES = 10_000
# The paper's tables 22 to 24, in the order of POLICIES and FIGURES.
PAPER = {"medium": [(42215.18, 52.14, 15383.55), (111715.32, 130.52, 33206.20), (430089.46, 150.10, 44836.78),
                    (120615.92, 150.52, 45160.01), (134131.30, 173.63, 43600.99)],
         "heavy": [(53087.24, 456.746, 158321.35), (367859.51, 1059.22, 297429.65), (1093745.81, 2500.78, 564789.15),
                   (441683.91, 1416.64, 411773.46), (271180.46, 988.45, 243817.52)],
         "mixed": [(51279.77, 316.16, 106645.58), (243116.34, 1034.97, 265577.92), (878783.06, 2022.34, 436728.39),
                   (383504.56, 1188.06, 332589.68), (214148.86, 960.66, 233042.34)]}


def write_devices(folder: Path) -> None:
    keys = ("count", "type", "cores", "ghz", "idle_watts", "active_watts")
    (folder / "devices.toml").write_text("".join(
        f"[[device]]\nkind = {kind!r}\n" + "".join(f"{key} = {value!r}\n" for key, value in zip(keys, values))
        for kind, values in DEVICES.items()))


def mean_figures(program: str, folder: Path, choices: list[draws.Configuration]) -> dict[str, list[float]]:
    results = defaultdict(list)
    for seed in range(DRAWS):
        with (folder / "jobs.csv").open("w", newline="") as file:
            csv.writer(file).writerows([
                ["command", *(f"seconds:{kind}" for kind in DEVICES)],
                *([f"{choice.command}{LAUNCHES}", *(LAUNCHES * choice.seconds[kind] for kind in DEVICES)]
                  for choice in random.Random(seed).choices(choices, k=JOBS))])
        for policy, result in simulate(program, folder / "jobs.csv", "--exact", "--policy", ",".join(POLICIES)).items():
            results[policy].append([result[figure] for figure in FIGURES])
    return {policy: [statistics.mean(column) for column in zip(*rows)] for policy, rows in results.items()}


def comparison(program: str, data: Path) -> None:
    print("| Work | Policy | Total imbalance | Finishing time | Energy |\n| --- | --- | --- | --- | --- |")
    configurations = draws.configurations(data / "opencl-kernels")
    with tempfile.TemporaryDirectory() as name:
        write_devices(Path(name))
        for work, sizes in SIZES.items():
            means = mean_figures(program, Path(name), [c for c in configurations if c.command.split()[3] in sizes])
            for index, policy in enumerate(POLICIES[1:], 1):
                cells = [f"{ours / base:.2f}" for ours, base in zip(means[policy], means[POLICIES[0]])]
                if index < len(PAPER[work]):
                    cells = [f"{cell} ({theirs / base:.2f})"
                             for cell, theirs, base in zip(cells, PAPER[work][index], PAPER[work][0])]
                print(f"| {work if index == 1 else ''} | `{policy}` | {' | '.join(cells)} |", flush=True)
