"""New job lists and device mixes, drawn from the measured tables of a scenario."""
import csv
import math
import random
import statistics
import tomllib
from dataclasses import dataclass
from pathlib import Path

NOISE = 0.05


@dataclass
class Configuration:
    """A command that lacks only its last number, and what one unit of that number costs on each kind."""
    command: str
    seconds: dict[str, float]


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def prefixed(row: dict[str, str], prefix: str) -> dict[str, float]:
    return {name.removeprefix(prefix): float(value) for name, value in row.items() if name.startswith(prefix) and value}


def configurations(scenario: Path) -> list[Configuration]:
    if (scenario / "steps-per-second.csv").exists():
        return [Configuration(
            f"train --model {row['model']}" + (f" --batch-size {row['batch_size']}" if row["batch_size"] else "")
            + " --steps ", {kind: 1 / float(rate) for kind, rate in list(row.items())[2:]})
            for row in rows_of(scenario / "steps-per-second.csv")]
    if (scenario / "per-epoch.csv").exists():
        return [Configuration(f"fit {row['network']} {row['dataset']} batch={row['batch_size']} epochs=",
                              prefixed(row, "seconds:")) for row in rows_of(scenario / "per-epoch.csv")]
    found: dict[str, Configuration] = {}
    for row in rows_of(scenario / "runs.csv"):
        command = f"./dwarf {row['kernel']} -s {row['size']} -n "
        found.setdefault(command, Configuration(command, {})).seconds[row["device"]] = float(row["seconds"])
    return list(found.values())


def write_devices(folder: Path, counts: dict[str, int]) -> None:
    (folder / "devices.toml").write_text(
        "".join(f'[[device]]\nkind = "{kind}"\ncount = {count}\n' for kind, count in counts.items()))


def write_jobs(path: Path, scenario: Path, kinds: list[str], count: int, draw: random.Random) -> None:
    """Job sizes follow those of the scenario's own first list."""
    sizes = [statistics.geometric_mean(prefixed(row, "seconds:").values()) for row in rows_of(scenario / "first.csv")]
    choices = [(choice, statistics.geometric_mean(choice.seconds[kind] for kind in kinds))
               for choice in configurations(scenario)]
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["command", *(f"seconds:{kind}" for kind in kinds)])
        for _ in range(count):
            choice, unit = draw.choice(choices)
            units = math.ceil(draw.choice(sizes) * draw.uniform(0.9, 1.1) / unit)
            table.writerow([f"{choice.command}{units}",
                            *(f"{units * choice.seconds[kind] * draw.lognormvariate(0, NOISE):.5g}" for kind in kinds)])


def write_scenario(scenario: Path, folder: Path, draw: random.Random, other_mix: bool) -> None:
    counts = {entry["kind"]: entry.get("count", 1)
              for entry in tomllib.loads((scenario / "devices.toml").read_text())["device"]}
    if other_mix:
        kinds = draw.sample(list(configurations(scenario)[0].seconds), len(counts))
        extra = draw.choices(kinds, k=sum(counts.values()) - len(kinds))
        counts = {kind: 1 + extra.count(kind) for kind in kinds}
    write_devices(folder, counts)
    for name in ("first.csv", "second.csv"):
        write_jobs(folder / name, scenario, list(counts), len(rows_of(scenario / name)), draw)


def write_large(scenario: Path, folder: Path, jobs: int, devices: int, draw: random.Random) -> None:
    kinds = list(configurations(scenario)[0].seconds)
    write_devices(folder, {kind: len(range(index, devices, len(kinds))) for index, kind in enumerate(kinds)})
    write_jobs(folder / "jobs.csv", scenario, kinds, jobs, draw)
