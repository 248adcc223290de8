"""Jobs with needs of their own: many small batches, mixed sizes, learned width, and an endless stream."""
import csv
import json
import random
import statistics
import subprocess
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from support import Home, fresh_home, report

TWO_SLOTS = '[[device]]\nkind = "core"\nslots = 2\nmemory = "8G"\n'
CORES, GIGABYTES = 16, 64
SPEEDS = {"new": 1.0, "recent": 0.7, "old": 0.45, "oldest": 0.25}


def seconds_a_job(program: str, batches: int, jobs: int) -> float:
    """From when the device takes jobs again until all have ended."""
    with fresh_home(program, TWO_SLOTS) as home:
        home.run("devices")
        subprocess.run([program, "devices", "drain", "core"], env=home.env, stderr=subprocess.DEVNULL, check=True)
        for number in range(batches):
            (home.folder / f"f{number}").mkdir()
        # Each has its own amount of memory and its own folder. Several at once share their waits for the disk.
        one = f'cd f$1 && exec "$0" submit --memory $((1 + $1 % 5000))M true ::: {" ".join(map(str, range(jobs)))}'
        subprocess.run(["xargs", "-P4", "-n1", "sh", "-c", one, program], input="\n".join(map(str, range(batches))),
                       env=home.env, cwd=home.folder, stdout=subprocess.DEVNULL, text=True, check=True)
        if batches > 1:
            report(f"status with {batches:,} unfinished batches", home.timed("status"), "s")
        start = time.monotonic()
        subprocess.run([program, "devices", "resume", "core"], env=home.env, stderr=subprocess.DEVNULL, check=True)
        home.run("wait", str(batches))
        home.run("wait")
        return (time.monotonic() - start) / (batches * jobs)


def batches(program: str) -> None:
    few = seconds_a_job(program, 1_000, 1)
    together = seconds_a_job(program, 1, 10_000)
    many = seconds_a_job(program, 10_000, 1)
    together = (together + seconds_a_job(program, 1, 10_000)) / 2
    report("a job in 10,000 one-job batches, over one in a batch of 10,000", many / together, most=2)
    report("10,000 one-job batches, over 1,000", 10 * many / few, most=12)


@dataclass
class Job:
    cores: int
    gigabytes: int
    seconds: dict[str, float]


def draw_jobs(seed: int) -> list[Job]:
    """Times are even or heavy-tailed, and the machines suit each job unequally or only differ in speed."""
    chance = random.Random(seed)
    jobs = []
    for _ in range(1000):
        work = chance.uniform(10, 300) if seed % 2 else 60 * chance.lognormvariate(0, 1)
        cores, gigabytes = chance.randint(1, 8), chance.randint(1, 16)
        jobs.append(Job(cores, gigabytes, {kind: work / speed * (2 ** chance.uniform(-1, 1) if seed % 4 < 2 else 1)
                                           for kind, speed in SPEEDS.items()}))
    return jobs


def relaxation(jobs: list[Job]) -> float:
    problem = {"supply": [CORES, GIGABYTES], "needs": [[job.cores, job.gigabytes] for job in jobs],
               "seconds": [list(job.seconds.values()) for job in jobs]}
    # Debian's SciPy belongs to Debian's Python.
    return float(subprocess.check_output(["/usr/bin/python3", Path(__file__).with_name("relaxation_peer.py")],
                                         input=json.dumps(problem), text=True))


def checked_end(jobs: list[Job], schedule: Path) -> float:
    """It fails unless each job ran once for its whole time, and no machine ever held more than it has."""
    with schedule.open() as file:
        runs = list(csv.DictReader(file))
    assert sorted(int(run["job"]) for run in runs) == list(range(1, len(jobs) + 1))
    changes = defaultdict(list)
    for run in runs:
        job, kind = jobs[int(run["job"]) - 1], run["device"].rpartition("-")[0]
        start, end = float(run["start"]), float(run["end"])
        assert abs(end - start - job.seconds[kind]) < 1e-3
        changes[kind] += [(start, job.cores, job.gigabytes), (end, -job.cores, -job.gigabytes)]
    for own in changes.values():
        cores = gigabytes = 0
        for _, more_cores, more_gigabytes in sorted(own):
            cores, gigabytes = cores + more_cores, gigabytes + more_gigabytes
            assert cores <= CORES and gigabytes <= GIGABYTES
    return max(float(run["end"]) for run in runs)


def mixed(program: str) -> None:
    devices = "".join(f'[[device]]\nkind = "{kind}"\nslots = {CORES}\nmemory = "{GIGABYTES}G"\n' for kind in SPEEDS)
    ratios = defaultdict(list)
    with fresh_home(program, devices) as home:
        for seed in range(12):
            jobs = draw_jobs(seed)
            (home.folder / "jobs.csv").write_text(
                "command,cpus,memory," + ",".join(f"seconds:{kind}" for kind in SPEEDS) + "\n" + "".join(
                    f"job {number},{job.cores},{job.gigabytes}G," + ",".join(map(str, job.seconds.values())) + "\n"
                    for number, job in enumerate(jobs)))
            bound = relaxation(jobs)
            for policy in ("plan", "first-free"):
                home.run("simulate", "jobs.csv", "--devices", "devices.toml", "--exact", "--policy", policy,
                         "--schedule", "schedule.csv")
                ratios[policy].append(checked_end(jobs, home.folder / "schedule.csv") / bound)
    report("plan over the relaxation, the worst of 12 lists (simulated)", max(ratios["plan"]), most=1.10)
    report("the same, their mean", statistics.fmean(ratios["plan"]))
    report("first-free, their mean", statistics.fmean(ratios["first-free"]))


def make_videos(home: Home) -> list[str]:
    names = []
    for number, seconds in enumerate((3, 8, 4, 6, 2, 7, 5, 3)):
        names.append(f"clip{number}.mp4")
        subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-f", "lavfi", "-i", f"testsrc2=s=640x360:d={seconds}",
                        "-vf", "noise=alls=10:allf=t", "-preset", "ultrafast", names[-1]], cwd=home.folder, check=True)
    return names


def width(program: str) -> None:
    with fresh_home(program) as home, fresh_home(program) as fixed:
        words = ["ffmpeg -v error -nostdin -y -i {} -preset veryfast {.}.mkv", ":::",
                 *(str(home.folder / name) for name in make_videos(home))]
        cores = int(subprocess.check_output(["nproc"]))
        counts = sorted({1, 2, *(max(cores // share, 1) for share in (4, 2, 1)), 2 * cores})
        times = defaultdict(list)
        for _ in range(3):
            with fresh_home(program) as learning:
                learning.run("run", *words)
                times[0].append(learning.timed("run", *words))
            for count in counts:
                times[count].append(fixed.timed("run", "-j", str(count), *words))
    medians = {count: statistics.median(own) for count, own in times.items()}
    for count in counts:
        report(f"ffmpeg with -j {count}", medians[count], "s")
    report("its second batch with nothing stated, over the best -j", medians[0] / min(map(medians.get, counts)),
           most=1.05)


def resident_megabytes(process: Path) -> float:
    return int((process / "status").read_text().split("VmRSS:")[1].split()[0]) / 1e3


def stream(program: str) -> None:
    with fresh_home(program, TWO_SLOTS) as home, subprocess.Popen(["yes"], stdout=subprocess.PIPE) as producer:
        with subprocess.Popen([program, "run", "echo"], stdin=producer.stdout, stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL, env=home.env) as run:
            assert run.stdout
            sizes = []
            for _ in range(2):
                for _ in range(100_000):
                    run.stdout.readline()
                sizes.append(sum(map(resident_megabytes, [*home.services(), Path(f"/proc/{run.pid}")])))
            run.terminate()
        producer.kill()
    report("memory of run and all services after 100,000 jobs of an endless stream", sizes[0], "MB")
    report("after 200,000, over that", sizes[1] / sizes[0])
