"""Compresses files of very different sizes twice, and shows predicted against actual times.

It uses a temporary home, so the first batch starts with no knowledge and your history is untouched.
"""
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

FILES_PER_BATCH = 14


def write_logs(folder: Path, prefix: str, draw: random.Random) -> list[str]:
    """Log-like text from 60 kB to 4 MB, the largest last, which is the worst order for GNU parallel."""
    words = ["".join(draw.choices("etaoinshrdlu", k=draw.randint(3, 9))) for _ in range(4000)]
    names = []
    for index in range(FILES_PER_BATCH):
        size = 60e3 * 66 ** (index / (FILES_PER_BATCH - 1)) * draw.uniform(0.8, 1.2)
        lines = (" ".join(draw.choices(words, k=9)) for _ in range(int(size / 63)))
        names.append(f"{prefix}-{draw.getrandbits(16):04x}.log")
        (folder / names[-1]).write_text("\n".join(lines))
    return names


def show(jobs: list[dict], folder: Path) -> None:
    print(f"\n  {'file, in starting order':<24}{'size':>9}{'predicted':>11}{'actual':>9}{'error':>8}  device")
    errors = []
    for job in sorted(jobs, key=lambda job: job["attempts"][-1]["started_at"]):
        attempt, name = job["attempts"][-1], job["command"].split()[-1]
        errors.append(attempt["predicted_s"] / attempt["elapsed_s"] - 1)
        print(f"  {name:<24}{(folder / name).stat().st_size / 1e6:>6.2f} MB{attempt['predicted_s']:>9.2f} s"
              f"{attempt['elapsed_s']:>7.2f} s{errors[-1]:>+8.0%}  {attempt['device']}")
    print(f"  median error: {statistics.median(map(abs, errors)):.0%}")


def main() -> None:
    program = str(Path(sys.argv[1]).resolve())
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory(prefix="evenkeel-demo-") as name:
        folder = Path(name)

        def evenkeel(*words: str, capture: bool = False) -> bytes:
            return subprocess.run([program, *words], cwd=folder, env=os.environ | {"EVENKEEL_HOME": f"{name}/home"},
                                  stdout=subprocess.PIPE if capture else None, check=True).stdout

        try:
            print("$ evenkeel devices")
            evenkeel("devices")
            for batch, (prefix, story) in enumerate([("monday", "It has never seen xz, so it starts by guessing"),
                                                     ("tuesday", "New files, and what it learned from the first")], 1):
                names = write_logs(folder, prefix, random.Random(batch))
                print(f"\n# {story}.\n$ evenkeel run xz -k ::: {prefix}-*.log")
                evenkeel("run", "--bar", "xz", "-k", ":::", *names)
                show(json.loads(evenkeel("status", str(batch), "--json", capture=True))["jobs"], folder)
            print(f"\n$ evenkeel why 2.{FILES_PER_BATCH}")
            evenkeel("why", f"2.{FILES_PER_BATCH}")
        finally:
            evenkeel("shutdown")


if __name__ == "__main__":
    main()
