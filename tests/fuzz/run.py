"""Runs each fuzz target from a few sound inputs, with the options given. `./dev fuzz` and `check` call it."""
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
MODEL = (DATA / "model-1").read_bytes()
SEEDS = {
    "templates": [b"echo {1/.} {name} '{#}' {%}\0it's $x", b"A=1 ./p {-1} > {//}/x 2>&1\0a b"],
    "commands": [b"cd x && conda run -n e bash -c 'X=$(ls *.fq) python -m t --n=1 a' <<E | tee b.fq\nE\n"],
    "configs": [b"a: &x {b: [1, c]}\nd: *x\n", b'{"a": [1, {"b": null}]}', b"[a]\nb = 1\nc = 'd'\n"],
    "tables": [b'command,seconds:a\n"x, y",1.5\n', "title\n\ncommand;n\nx;1.234,5\n".encode("utf-16")],
    **{name: [bytes([version, kind, 0x81, 0xA4]) + b"jobs\x91\x93\xa1x\x01\xa0" for kind in range(48)]
       for name, version in (("requests", 2), ("replies", 2), ("orders", 1), ("reports", 1))},
    "models": [MODEL, MODEL.split(b"\n", 2)[2]],
    "checkpoints": [path.read_bytes() for path in DATA.glob("*checkpoint-*")],
    "npy": [b"\x93NUMPY\x01\x00\x3c\x00{'descr': '<f8', 'fortran_order': False, 'shape': (2, 2), }\n" + bytes(32)],
    "joblogs": [b"Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand\n"
                b"1\t:\t1.0\t2.0\t0\t0\t0\t0\tx\n"],
    "traces": [b"launch 1 abc gemm 8 8 1 2 2 1 64\n"],
    "features": [b'{"k": {"loops": 2, "launch_model": {"arguments": ["n"], "dimensions": 1, '
                 b'"formulas": {"estimated_operations": "argument0 2 *"}}}}'],
    "devices": [(ROOT / "examples" / "lab" / "devices.toml").read_bytes()],
    "invitations": [(DATA / "invitation-1").read_bytes()]}


def fuzz(program: Path, name: str, options: str) -> bool:
    folder = program.parent.parent / "fuzz" / name
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(SEEDS[name]):
        (folder / "corpus" / f"seed-{index}").write_bytes(seed)
    result = subprocess.run([program, "corpus", *options.split(), "-timeout=10", "-max_len=16384"],
                            cwd=folder,
                            env=os.environ | {"FUZZ_TARGET": name, "FUZZ_FOLDER": str(folder)}, stderr=subprocess.PIPE,
                            text=True, errors="replace")
    print(f"{name}: {result.stderr.splitlines()[-1]}" if result.returncode == 0
          else f"{folder}:\n{result.stderr[-5000:]}", flush=True)
    return result.returncode == 0


if __name__ == "__main__":
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sys.exit(not all(list(pool.map(lambda name: fuzz(Path(sys.argv[1]).resolve(), name, sys.argv[2]), sys.argv[3:]
                                       or SEEDS))))
