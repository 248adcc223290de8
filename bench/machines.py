"""Agents on loopback, through a real nats-server. All share this machine's cores with the coordinator."""
import json
import os
import statistics
import subprocess
import time
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import draws
from local_slurm import free_port
from overhead import TWO_SLOTS, numbers
from simulated import bound
from support import Home, fresh_home, report


@contextmanager
def cluster(program: str, device_files: Sequence[str]) -> Iterator[Home]:
    with fresh_home(program, TWO_SLOTS) as home:
        home.run("cluster", "init", "--listen", f"127.0.0.1:{free_port()}")
        invitations = [home.run("cluster", "invite", f"m{index}") for index in range(len(device_files))]
        agents = []
        try:
            for index, (devices, invitation) in enumerate(zip(device_files, invitations)):
                folder = home.folder / f"m{index}"
                folder.mkdir()
                (folder / "devices.toml").write_text(devices)
                (folder / "invite").write_text(invitation)
                agents.append(subprocess.Popen([program, "agent", "--join", "invite"], cwd=folder,
                                               stderr=subprocess.DEVNULL,
                                               env=os.environ | {"EVENKEEL_HOME": str(folder)}))
            while len({d["machine"] for d in json.loads(home.run("devices", "--json")) if d["online"]}) <= len(agents):
                time.sleep(0.2)
            yield home
        finally:
            for agent in agents:
                agent.terminate()
            for agent in agents:
                agent.wait()


def processes_under(folder: Path) -> Iterator[tuple[str, Path]]:
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if f"EVENKEEL_HOME={folder}".encode() in (process / "environ").read_bytes():
                yield " ".join(os.path.basename(word)
                               for word in (process / "cmdline").read_text().split("\0")[:2]), process
        except OSError:
            continue


def central_seconds(home: Home) -> dict[str, float]:
    return {name: sum(int((task / "schedstat").read_text().split()[0]) for task in (process / "task").iterdir()) / 1e9
            for name, process in processes_under(home.folder) if name.split()[-1] in ("coordinator", "hub", "--config")}


def agents(program: str) -> None:
    with fresh_home(program, TWO_SLOTS) as home:
        local = statistics.median(4000 / home.timed("run", "true", text=numbers(4000)) for _ in range(3))
    report("empty jobs a second on this machine", local)
    with cluster(program, ['[[device]]\nkind = "far"\n'] * 200) as home:
        home.run("run", "--on", "far", "true", text=numbers(1000))
        before = central_seconds(home)
        rate = statistics.median(4000 / home.timed("run", "--on", "far", "true", text=numbers(4000)) for _ in range(3))
        report("empty jobs a second on 200 agents", rate)
        report("the lesser of 500 and half the local rate, over that", min(500, local / 2) / rate, most=1)
        for name, seconds in central_seconds(home).items():
            report(f"  CPU time a job: {name}", (seconds - before[name]) / 12_000 * 1000, "ms")
        before = central_seconds(home)
        time.sleep(5)
        report("  those three with 200 idle agents", (sum(central_seconds(home).values()) - sum(before.values())) * 20,
               "%")


def staging(program: str) -> None:
    with cluster(program, ['[[device]]\nkind = "far"\n']) as home:
        for size in (10**7, 10**9):
            subprocess.run(f"head -c {size} /dev/urandom >input", shell=True, cwd=home.folder, check=True)
            peak, start = 0, time.monotonic()
            with subprocess.Popen([program, "run", "--on", "far", "--input", "input", ":::", "true"], env=home.env,
                                  cwd=home.folder) as run:
                while run.poll() is None:
                    for _, process in processes_under(home.folder):
                        try:
                            peak = max(peak, int((process / "status").read_text().split("VmHWM:")[1].split()[0]))
                        except (OSError, IndexError):
                            continue
                    time.sleep(0.1)
            report(f"an input of {size // 10**6} MB", time.monotonic() - start, "s")
            report("  the largest process on either side", peak / 1000, "MB")


def spread(program: str, data: Path) -> None:
    """Each job sleeps for its measured time on its kind, scaled so that the bound is 20 s."""
    scenario = data / "gpu-training"
    kinds = [entry["kind"] for entry in tomllib.loads((scenario / "devices.toml").read_text())["device"]]
    results = []
    for parts in (1, 3):
        files = ["".join(f'[[device]]\nkind = "{kind}"\ncount = 4\n' for kind in kinds[index::parts])
                 for index in range(parts)]
        with fresh_home(program, files[0]) if parts == 1 else cluster(program, files) as home:
            (home.folder / "train").write_text('#!/bin/sh\nread -r s <"times/$EVENKEEL_KIND $*"; exec sleep "$s"\n')
            (home.folder / "train").chmod(0o755)
            (home.folder / "times").mkdir()
            results.append([])
            for name in ("first.csv", "second.csv"):
                rows = draws.rows_of(scenario / name)
                for row in rows:
                    for kind in kinds:
                        seconds = float(row[f"seconds:{kind}"]) * 20 / bound(scenario / "first.csv")
                        words = row["command"].split(" ", 1)[1]
                        (home.folder / "times" / f"{kind} {words}").write_text(f"{seconds:.4f}\n")
                seconds = home.timed("run", "--on", ",".join(kinds),
                                     text="".join(f"./{row['command']}\n" for row in rows))
                results[-1].append(seconds)
    for state, one, three in zip(("cold", "warm"), *results):
        report(f"gpu-training on three agents over one machine, {state}", three / one, most=1.05)
