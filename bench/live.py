"""Measured job lists run for real: each job is a process that sleeps for its scaled time on its device."""
import csv
import json
import os
import shlex
from pathlib import Path

from support import Home, fresh_home, report

SECONDS = 20
STAND_IN = '#!/bin/sh\nread -r time < "$EVENKEEL_HOME/times/$EVENKEEL_KIND $*" && exec sleep "$time"\n'


def run_list(home: Home, path: Path, scale: float, policy: str) -> float:
    with path.open(newline="") as file:
        jobs = list(csv.DictReader(file))
    (home.folder / "times").mkdir(exist_ok=True)
    for job in jobs:
        name, *words = shlex.split(job["command"])
        for column in (column for column in job if column.startswith("seconds:")):
            entry = " ".join([column.removeprefix("seconds:"), *words])
            (home.folder / "times" / entry).write_text(f"{float(job[column]) * scale:.4f}\n")
    (home.folder / name).write_text(STAND_IN)
    (home.folder / name).chmod(0o755)
    return home.timed("run", "--on", "any", "--policy", policy, text="".join(job["command"] + "\n" for job in jobs),
                      env={"PATH": f"{home.folder}:{os.environ['PATH']}"})


def replay(program: str, data: Path) -> None:
    scenario = data / "gpu-training"
    bounds = {name: bound["makespan_s"] for name, bound in json.loads((scenario / "bounds.json").read_text()).items()}
    scale = SECONDS / bounds["first.csv"]
    for policy, targets in (("plan", (1.25, 1.15)), ("first-free", (None, None))):
        with fresh_home(program, (scenario / "devices.toml").read_text()) as home:
            for name, state, target in zip(("first.csv", "second.csv"), ("cold", "warm"), targets):
                ratio = run_list(home, scenario / name, scale, policy) / (bounds[name] * scale)
                report(f"gpu-training as real processes, {policy}, {state}, over the bound", ratio, most=target)
