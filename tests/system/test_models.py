"""Kernel features, trained models, and the scheduler's use of them."""
import csv
import io
import json
import math
import random
import statistics

from browser import Browser
from support import BUILD, ROOT, Case

LOOPS = """
#include "sizes.h"
float twice(float x) { return 2 * x; }
kernel void nested(global float* a, int n) {
  int i = get_global_id(0);
  #pragma unroll
  for (int j = 0; j < 4; ++j)
    for (int k = 0; k <= n; k += STEP) a[i] += twice(a[k]);
}
kernel void strided(global float* a, int n) {
  for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) a[i] = 0;
}
kernel void halving(global float* a, int n) {
  for (int s = n / 2; s > 0; s >>= 1) a[s] = 0;
}
kernel void triangle(global float* a, int n) {
  for (int j = n - 1; j >= 0; j--) for (int k = 0; k < j; ++k) a[k] = 0;
}
"""
SPEEDS = {"fast": 4e9, "slow": 1e9}


class Features(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "include").mkdir()
        (self.folder / "include" / "sizes.h").write_text("#define STEP (2 * HALF)\n")
        (self.folder / "k.cl").write_text(LOOPS)

    def features(self, *options):
        return self.json("kernel", "features", "k.cl", "-I", "include", "-DHALF=1", *options)

    def test_code_is_counted_as_written(self):
        nested = self.features()["nested"]
        self.assertEqual(len(nested), 18 + 1)
        self.assertEqual([nested[name]
                          for name in ("loops", "loads", "stores", "functions", "multiplications", "returns")],
                         [2, 2, 1, 2, 1, 2])

    def test_work_follows_from_trip_counts(self):
        found = self.features("--global", "10", "--arg", "n=1024")
        expected = {"nested": 10 * 4 * 513 * 3, "strided": 1024, "halving": 10 * 10, "triangle": 10 * 1024 * 1023 / 2}
        for name, accesses in expected.items():
            self.assertAlmostEqual(found[name]["estimated_memory_accesses"] / accesses, 1, delta=0.01, msg=name)

    def test_unrolled_loops_and_vector_accesses_are_counted(self):
        (self.folder / "v.cl").write_text("""kernel void v(global T* a, int n) {
            for (int i = 0; i + 3 < (n & ~3); i += 4) vstore4(vload4(0, a + i), 1, a + i); }""")
        options = ["--kernel-options", "-D T=float -cl-std=CL2.0", "--global", "1", "--arg", "n=10000"]
        found = self.json("kernel", "features", "v.cl", *options)["v"]
        self.assertAlmostEqual(found["estimated_memory_accesses"], 5000, delta=10)
        self.assertEqual(found["estimated_float_operations"], 0)

    def test_the_cache_follows_included_files_and_survives_damage(self):
        before = self.features("--size", "100")
        for entry in (self.home / "kernels").iterdir():
            entry.write_text("{")
        self.assertEqual(self.features("--size", "100"), before)
        (self.folder / "include" / "sizes.h").write_text("#define STEP 1\n")
        self.assertNotEqual(self.features("--size", "100"), before)

    def test_bad_source_gets_the_compilers_message(self):
        (self.folder / "bad.cl").write_text("kernel void k() {\n  nothing = 1;\n}")
        self.assertIn("bad.cl:2:3: error: use of undeclared identifier", self.refusal("kernel", "features", "bad.cl"))
        self.assertIn("undeclared", self.refusal("submit", "--kernel", "{}.cl", "true", ":::", "bad"))
        self.assertEqual(self.json("status"), [])


class Models(Case):
    DEVICES = [{"kind": kind} for kind in SPEEDS]

    def setUp(self):
        super().setUp()
        self.write_runs("runs.csv", 80, 1)

    def write_runs(self, name, count, seed):
        draw = random.Random(seed)
        with (self.folder / name).open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["Program", "device", "seconds", "estimated_operations", "twin", "noise"])
            for row in range(count):
                work = 10 ** draw.uniform(8, 12)
                table.writerows([f"<b>p{row % 8}", device, work / speed * draw.lognormvariate(0, 0.02), work, 2 * work,
                                 draw.uniform(-1, 1)] for device, speed in SPEEDS.items())

    def error_on_new_runs(self):
        self.write_runs("new.csv", 30, 2)
        rows = csv.DictReader(io.StringIO(self.output("model", "predict", "model", "new.csv")))
        return statistics.median(abs(math.log(float(row["predicted_seconds"]) / float(row["seconds"]))) for row in rows)

    def test_every_family_learns_and_survives_its_file(self):
        for family in ("extra-trees", "random-forest", "decision-tree", "boosting-depth-wise", "boosting-leaf-wise",
                       "adaboost", "nearest-neighbours", "gaussian-process"):
            self.evenkeel("model", "train", "runs.csv", "-o", "model", "--family", family, "--per-device", "--select")
            self.assertLess(self.error_on_new_runs(), 0.25, family)
        self.evenkeel("model", "train", "runs.csv", "-o", "model")
        self.assertLess(self.error_on_new_runs(), 0.05)
        (self.folder / "rows.csv").write_text("program,device\n<b>p1,fast\np9,fast\n")
        self.assertIn(b"values of 'program': p9\n", self.evenkeel("model", "predict", "model", "rows.csv").stderr)

    def test_evaluation_selects_compares_tests_both_ways_and_draws(self):
        found = self.json("model", "evaluate", "runs.csv", "-o", "page.html", "--save", "model")
        dropped = {feature["name"]: feature["dropped"] for feature in found["features"]}
        self.assertEqual(dropped["noise"], "eliminated")
        self.assertIn("correlates", dropped["twin"] or dropped["estimated_operations"])
        self.assertEqual(len(found["compared"]), 16)
        self.assertLessEqual(found["winner"]["mae"], found["compared"][0]["mae"])
        self.assertEqual([test["r2"] > 0.99 for test in found["tests"]], [True, True])
        self.assertLess(self.error_on_new_runs(), 0.05)
        browser = Browser(self.folder / "profile")
        self.addCleanup(browser.close)
        browser.open(self.folder / "page.html")
        self.assertEqual(browser.seen("Runtime.exceptionThrown"), [])
        self.assertEqual(browser.value("['canvas', '#compared tr'].map(s => document.querySelectorAll(s).length)"),
                         [3, 18])
        (BUILD / "screenshots").mkdir(exist_ok=True)
        browser.screenshot(BUILD / "screenshots" / "model.png")

    def predicted(self, *words):
        return {entry["kind"]: entry["predicted_s"] for entry in self.json("predict", *words)}

    def test_a_model_gives_the_first_prediction_and_runs_correct_it(self):
        (self.folder / "work.json").write_text(json.dumps({"k": {"estimated_operations": 4e10, "twin": 8e10}}))
        words = ["--features", "work.json", "true", "1"]
        self.assertIn("need a model", self.refusal("predict", *words))
        self.evenkeel("model", "train", "runs.csv", "-o", "model")
        self.evenkeel("model", "use", "model")
        self.evenkeel("shutdown")
        for kind, seconds in self.predicted(*words).items():
            self.assertAlmostEqual(seconds * SPEEDS[kind] / 4e10, 1, delta=0.15)
        self.evenkeel("run", "--features", "work.json", "true", ":::", *"111111")
        self.evenkeel("shutdown")
        self.assertLess(self.predicted(*words)["fast"], 1)

    def test_features_predict_as_the_source_does(self):
        self.evenkeel("model", "train", "runs.csv", "-o", "model", "--without", "twin")
        self.evenkeel("model", "use", "model")
        source = str(ROOT / "src" / "extras" / "opencl" / "suite" / "kernels" / "gemm.cl")
        (self.folder / "gemm.json").write_text(self.output("kernel", "features", source, "--json"))
        small = self.predicted("--kernel", source, "gemm", "512")
        self.assertEqual(self.predicted("--features", "gemm.json", "gemm", "512"), small)
        self.assertAlmostEqual(self.predicted("--kernel", source, "gemm", "1024")["slow"] / small["slow"], 8, delta=1.5)

    def test_damaged_models_and_bad_tables_are_refused(self):
        self.evenkeel("model", "train", "runs.csv", "-o", "model", "--family", "decision-tree")
        whole = (self.folder / "model").read_bytes()
        for damaged, cause in ((whole[:-9], "damaged"), (whole[:99] + b"?" + whole[100:], "damaged"), (b"", "damaged"),
                               (whole.replace(b"model 1", b"model 9"), "newer version")):
            (self.folder / "bad").write_bytes(damaged)
            self.assertIn(cause, self.refusal("model", "use", "bad"))
            self.assertIn(cause, self.refusal("model", "predict", "bad", "runs.csv"))
        self.evenkeel("shutdown")
        (self.home / "model").write_bytes(whole[:-9])
        (self.folder / "work.json").write_text('{"twin": 1}')
        self.assertIn(b"damaged", self.evenkeel("run", "--features", "work.json", ":::", "true").stderr)
        with (self.folder / "runs.csv").open("a") as file:
            file.write("p,fast,1,12x,1,1\n")
        self.assertIn("row 162, column 'estimated_operations'",
                      self.refusal("model", "train", "runs.csv", "-o", "model"))
