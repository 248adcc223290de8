"""The split methods on simulated and on real devices, and the wavelet tool against PyWavelets."""
import json
import statistics
import subprocess
import time
from pathlib import Path

from support import Home, fresh_home, report

METHODS = ("plan", "even", "proportional", "guided", "fuzzy")
HERE = Path(__file__).resolve().parent
PEER = ["/usr/bin/python3", str(HERE / "wavelet_peer.py")]
SECONDS = 5


def split_seconds(home: Home, method: str, units: int, slow_after: float = 1e9) -> float:
    home.run("devices")
    return home.timed("split", "--range", f"0:{units}", "--method", method, "--", "/usr/bin/python3", "-IS",
                      str(HERE / "programs" / "piece.py"), "{from}", "{to}",
                      env={"SLOW_AT": str(time.time() + slow_after)})


def devices(**speeds: int) -> str:
    """Their clock rates are stated wrongly, as 1 : 2 : 3, as a program's speed rarely follows the clock."""
    return "".join(f'[[device]]\nkind = "{kind}"\nghz = {rank}\nenv = {{ SPEED = "{speed}" }}\n'
                   for rank, (kind, speed) in enumerate(speeds.items(), 1))


def methods(program: str) -> None:
    print("| Method | No history | With history | With history; the fastest slows | No history; it slows |")
    for method in METHODS:
        with fresh_home(program, devices(slow=100, middle=300, fast=800)) as home:
            shares = [SECONDS / split_seconds(home, method, 1200 * SECONDS)]
            split_seconds(home, "plan", 400 * SECONDS)
            shares.append(SECONDS / split_seconds(home, method, 1200 * SECONDS))
            shares.append(1.5 * SECONDS / split_seconds(home, method, 1200 * SECONDS, SECONDS / 2))
        with fresh_home(program, devices(slow=100, middle=300, fast=800)) as home:
            shares.append(1.5 * SECONDS / split_seconds(home, method, 1200 * SECONDS, SECONDS / 2))
        print(f"| `{method}` | {' | '.join(f'{share:.2f}' for share in shares)} |", flush=True)
    with fresh_home(program, devices(slow=1, fast=1000)) as home:
        report("with a device 1,000 times slower, over the fastest alone", split_seconds(home, "plan", 10_000) / 10,
               most=1.03)


def transform_seconds(home: Home, *options: str, runs: int = 5) -> float:
    return statistics.median(
        json.loads(home.run("wavelet", "forward", "in.npy", "/dev/null", "--json", *options,
                            env={"POCL_DEVICES": "basic", "RUSTICL_ENABLE": "llvmpipe",
                                 "LP_NUM_THREADS": "1"}))["transform_s"]
        for _ in range(runs))


def on_real_devices(home: Home) -> None:
    """The methods take turns, since the machine's speed wanders by more than they differ."""
    choices = {"PoCL": ["--on", "basic"], "rusticl": ["--on", "llvmpipe"]}
    choices |= {method: ["--on", "basic,llvmpipe", "--method", method] for method in METHODS}
    rounds = [{name: transform_seconds(home, *words, runs=1) for name, words in choices.items()} for _ in range(9)]
    seconds = {name: statistics.median(times[name] for times in rounds) for name in choices}
    for driver in ("PoCL", "rusticl"):
        report(f"  {driver} alone", seconds[driver], "s")
    for method in METHODS:
        report(f"  both, {method}, share of their summed speed",
               1 / seconds[method] / (1 / seconds["PoCL"] + 1 / seconds["rusticl"]))


def wavelet(program: str) -> None:
    with fresh_home(program) as home:
        subprocess.run([*PEER, "4096", home.folder / "in.npy"], check=True)
        theirs, bandwidth = map(float, subprocess.check_output([*PEER, "4096"]).split())
        ours, alone = transform_seconds(home), transform_seconds(home, "--threads", "1")
        report("4096 x 4096, PyWavelets", theirs, "s")
        report("  the transform, over that", ours / theirs, most=0.2)
        report("  on one thread", alone / theirs)
        report("  the whole command, with its files", min(
            home.timed("wavelet", "forward", "in.npy", f"out{run}.npy") for run in range(3)) / theirs)
        report("  share of one core's copying bandwidth, on one thread", 2 * 4 * 4096**2 * 85 / 64 / alone / bandwidth)
        on_real_devices(home)
        subprocess.run([*PEER, "16384", home.folder / "in.npy"], check=True)
        report("16384 x 16384, time a pixel over that at 4096", transform_seconds(home, runs=3) / 16 / ours, most=1.5)
