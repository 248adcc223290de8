"""What the tests of moving share."""
import platform
import shutil
import subprocess

from support import BUILD, until


def device(kind, isa):
    return {"kind": kind, "isa": isa} | ({} if isa == platform.machine() else {"wrapper": [f"qemu-{isa}"]})


THREE_SETS = [device("x86", "x86_64"), device("riscv", "riscv64"), device("arm", "aarch64")]

# It counts to its gate, and on USR1 saves how far it has got.
SELF_SAVING = """
import os, pathlib, signal, sys, time
state = pathlib.Path(os.environ["EVENKEEL_CHECKPOINT"], "deep", "step")
step = int(state.read_text()) if state.exists() else 0
asked = []
signal.signal(signal.SIGUSR1, lambda *_: asked.append(1))
while not os.path.exists(sys.argv[1]):
    print(step, flush=True)
    step += 1
    time.sleep(0.01)
    if asked:
        state.parent.mkdir(exist_ok=True)
        state.write_text(str(step))
        sys.exit(85)
"""


class Moving:
    def bring(self, *names):
        for name in names:
            shutil.copy(BUILD / "portable" / name, self.folder)

    def unmoved(self, name, *words):
        result = subprocess.run([BUILD / "native" / name, *words], cwd=self.folder, capture_output=True, check=True)
        return result.stdout, result.stderr

    def logs(self, batch):
        result = self.evenkeel("logs", batch)
        return result.stdout, result.stderr

    def route(self, batch="1"):
        return [(attempt["device"], attempt["outcome"]) for attempt in self.jobs(batch)[0]["attempts"]]

    def await_running(self, batch="1"):
        until(lambda: self.states(batch) == ["running"])

    def checkpoints(self):
        return list(self.home.rglob("*.checkpoint*"))
