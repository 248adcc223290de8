"""Predictions of recorded runs, beside two simple rules that are told which step each run belongs to."""
import csv
import json
import math
import shlex
import statistics
from dataclasses import dataclass
from pathlib import Path

from draws import rows_of
from simulated import bound, simulate
from support import Home, fresh_home, report

RULES = ("median", "line")


@dataclass(frozen=True)
class Run:
    row: dict[str, str]
    step: str
    kind: str
    seconds: float
    files: dict[str, int]

    @property
    def size(self) -> int:
        return sum(self.files.values())

    @property
    def peak(self) -> int:
        return int(self.row.get("peak_memory_bytes") or 0)


def runs_in(path: Path) -> list[Run]:
    def sizes(cell: str) -> dict[str, int]:
        return {name: int(size) for size, name in (word.split(":", 1) for word in shlex.split(cell))}

    return [Run(row, row["step"], row["kind"], float(row["seconds"]), sizes(row["inputs"])) for row in rows_of(path)]


class SimpleRules:
    """A step's median time, and a line through its input size, on the first kind; and a factor for each other."""

    def __init__(self, first_kind: str) -> None:
        self.first_kind = first_kind
        self.steps: dict[str, list[Run]] = {}
        self.factors: dict[str, list[float]] = {}

    def learn(self, run: Run) -> None:
        if run.kind == self.first_kind:
            self.steps.setdefault(run.step, []).append(run)
        elif run.step in self.steps:
            self.factors.setdefault(run.kind, []).append(run.seconds / self.on_line(run))

    def knows(self, run: Run) -> bool:
        return len(self.steps.get(run.step, ())) >= 2

    def guesses(self, run: Run) -> dict[str, float]:
        factor = statistics.median(self.factors.get(run.kind, [1.0]))
        return {"median": factor * self.typical(run), "line": factor * self.on_line(run)}

    def typical(self, run: Run) -> float:
        return statistics.median(past.seconds for past in self.steps[run.step])

    def on_line(self, run: Run) -> float:
        """Least squares of the relative errors. Without three runs and a rising line, it is the median."""
        times = [past.seconds for past in self.steps[run.step]]
        sizes = [past.size for past in self.steps[run.step]]
        weights = [1 / time**2 for time in times]
        size, time = statistics.fmean(sizes, weights), statistics.fmean(times, weights)
        variance = statistics.fmean([(each - size)**2 for each in sizes], weights)
        covariance = statistics.fmean([(s - size) * (t - time) for s, t in zip(sizes, times)], weights)
        if len(times) < 3 or variance <= (size / 1000)**2 or covariance <= 0:
            return self.typical(run)
        return max(time + covariance / variance * (run.size - size), min(times) / 2)


def teach(home: Home, runs: list[Run]) -> None:
    with (home.folder / "taught.csv").open("w", newline="") as file:
        columns = ("command", "kind", "seconds", "inputs", "peak_memory_bytes")
        csv.writer(file).writerows([columns, *([run.row.get(column, "") for column in columns] for run in runs)])
    home.run("history", "import", "--json", "taught.csv")


def ask(home: Home, run: Run) -> dict[str, float]:
    """The inputs are files of the right sizes that hold nothing."""
    folder = home.folder / "work"
    folder.mkdir(exist_ok=True)
    for name, size in run.files.items():
        with (folder / name).open("wb") as file:
            file.truncate(size)
    answers = json.loads(home.run("predict", "--json", "--", run.row["command"], cwd=folder))
    for name in run.files:
        (folder / name).unlink()
    return next(answer for answer in answers if answer["kind"] == run.kind)


def program_of(home: Home, run: Run) -> str:
    """As Evenkeel reads it."""
    return str(json.loads(home.run("predict", "--json", "--", run.row["command"]))[0]["program"])


def report_memory(rule: str, booked: list[tuple[int, float]], least: tuple[float | None, float | None]) -> None:
    enough = statistics.fmean(peak <= given for peak, given in booked)
    used = sum(min(pair) for pair in booked) / sum(given for _, given in booked)
    report(f"  memory, {rule}: enough", enough, most=least[0] and 1, least=least[0])
    report(f"  memory, {rule}: used", used, most=least[1] and 1, least=least[1])


def judge(program: str, folder: Path, most: float) -> float:
    """Each run is predicted from those before it; or, if there is a later.csv, each of those from all of runs.csv."""
    runs = runs_in(folder / "runs.csv")
    later = runs_in(folder / "later.csv") if (folder / "later.csv").exists() else []
    rules = SimpleRules(runs[0].kind)
    errors: dict[str, list[float]] = {name: [] for name in ("Evenkeel", *RULES)}
    inside: list[bool] = []
    untaught: list[Run] = []
    booked: dict[str, list[tuple[int, float]]] = {"Evenkeel": [], "largest": []}
    largest: dict[str, int] = {}
    devices = "".join(f'[[device]]\nkind = "{kind}"\n' for kind in sorted({run.kind for run in runs}))
    with fresh_home(program, devices) as home:
        for position, run in enumerate(runs + later):
            learned = position < len(runs)
            if not (learned and later) and rules.knows(run):
                if untaught:
                    teach(home, untaught)
                    untaught.clear()
                answer = ask(home, run)
                inside.append(answer["low_s"] <= run.seconds <= answer["high_s"])
                for name, guess in (rules.guesses(run) | {"Evenkeel": answer["predicted_s"]}).items():
                    errors[name].append(abs(math.log(guess / run.seconds)))
                if run.peak and answer["memory_bytes"]:
                    booked["Evenkeel"].append((run.peak, answer["memory_bytes"]))
                    booked["largest"].append((run.peak, 1.1 * largest.get(program_of(home, run), 0)))
            if learned:
                untaught.append(run)
                rules.learn(run)
                if run.peak:
                    largest[program_of(home, run)] = max(largest.get(program_of(home, run), 0), run.peak)
    means = {name: statistics.fmean(values) for name, values in errors.items()}
    ratio = means["Evenkeel"] / min(means[name] for name in RULES)
    print(f"  {folder.name}, mean log error: " + ", ".join(f"{name} {mean:.3f}" for name, mean in means.items()))
    report("  over the better rule", ratio, most=most)
    report("  share of times in the 80% range", statistics.fmean(inside), least=0.72, most=0.9)
    if booked["Evenkeel"]:
        report_memory("Evenkeel", booked["Evenkeel"], (0.93, 0.55))
        report_memory("the program's largest so far plus 10%", booked["largest"], (None, None))
    return ratio


def workflows(program: str, data: Path) -> None:
    ratios = [judge(program, path.parent, 1.15) for path in sorted(data.glob("workflows/*/runs.csv"))]
    report("all pipelines over the better rule, geometric mean", statistics.geometric_mean(ratios), most=0.95)


def growth(program: str, data: Path) -> None:
    judge(program, data / "growth", 1.0)
    jobs = data / "growth" / "second.csv"
    warm = simulate(program, jobs, "--history", str(jobs.with_name("first.csv")))["plan"]
    report("full-size inputs after small ones, over the bound", warm["makespan_s"] / bound(jobs), most=1.08)
    cold = simulate(program, jobs, "--policy", "plan,first-free")
    report("the same cold, over first-free", cold["plan"]["makespan_s"] / cold["first-free"]["makespan_s"], most=0.9)
