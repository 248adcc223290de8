"""simulate and report, and the policies and goals of live batches."""
import csv
import subprocess

from support import GATED, ROOT, Case, alive, until

LAB = ROOT / "examples" / "lab"
ON_LAB = [str(LAB / "jobs.csv"), "--devices", str(LAB / "devices.toml")]


class Simulate(Case):
    def test_the_example_compares_every_policy_and_touches_no_history(self):
        results = self.json("simulate", "--example")
        self.assertEqual(len(results), 15)
        self.assertEqual(min(results, key=lambda result: result["makespan_s"])["policy"], "plan")
        for result in results:
            self.assertLessEqual({"makespan_s", "lower_bound_s", "mean_response_s", "energy_j", "total_imbalance_s"},
                                 set(result))
            for device in result["devices"]:
                self.assertAlmostEqual(device["busy_s"] + device["idle_s"], result["makespan_s"], places=4)
        self.assertEqual([path.name for path in self.home.iterdir()], ["devices.toml"])

    def test_the_schedule_is_repeatable_and_has_each_jobs_true_time(self):
        for name in ("one.csv", "two.csv"):
            self.evenkeel("simulate", *ON_LAB, "--schedule", name)
        self.assertEqual(self.lines("one.csv"), self.lines("two.csv"))
        jobs = list(csv.DictReader((LAB / "jobs.csv").read_text().splitlines()))
        rows = list(csv.DictReader(self.lines("one.csv")))
        self.assertEqual(sorted(int(row["job"]) for row in rows), [*range(1, len(jobs) + 1)])
        for row in rows:
            seconds = jobs[int(row["job"]) - 1]["seconds:" + row["device"].rpartition("-")[0]]
            self.assertAlmostEqual(float(row["end"]) - float(row["start"]), float(seconds), places=4)

    def test_knowing_more_ends_sooner(self):
        cold, warm, exact = (self.json("simulate", *ON_LAB, *more)[0] for more in ([], ["--history", ON_LAB[0]],
                                                                                   ["--exact"]))
        self.assertGreater(cold["makespan_s"], warm["makespan_s"])
        self.assertLess(exact["makespan_s"], 1.01 * exact["lower_bound_s"])

    def test_a_spreadsheets_export_gives_the_same_result(self):
        text = (LAB / "jobs.csv").read_text().replace(",", ";").replace(".", ",").replace("seconds", "Seconds")
        (self.folder / "saved.csv").write_bytes(("My jobs\n\n" + text).replace("\n", "\r\n").encode("utf-8-sig"))
        self.assertEqual(self.json("simulate", "saved.csv", *ON_LAB[1:]), self.json("simulate", *ON_LAB))

    def test_refusals(self):
        for table, cause in [("command,seconds:core\nx,1\ny,fast\n", "row 3, column 'seconds:core'"),
                             ("command,seconds:core\nx,\n", "a time on none of the devices"),
                             ("command,seconds:cor\nx,1\n", "is 'seconds:cor' misspelt?"),
                             ("command,arival,seconds:core\nx,1,1\n", "did you mean 'arrival'?"),
                             ("command,seconds:core\n", "lists no jobs")]:
            with self.subTest(cause=cause):
                self.assertIn(cause, self.refusal("simulate", "-", "--devices", "home/devices.toml",
                                                  input=table.encode()))
        self.assertIn("'min-min'", self.refusal("simulate", *ON_LAB, "--policy", "plan,minmin"))


class LiveBatches(Case):
    DEVICES = [{"kind": "slow", "idle_watts": 1, "active_watts": 3},
               {"kind": "fast", "idle_watts": 1, "active_watts": 300}]

    def teach_speeds(self, command):
        self.teach([(command, kind, seconds) for kind, seconds in [("slow", 1000), ("fast", 100)] * 8])

    def test_every_policy_runs_a_live_batch(self):
        for result in self.json("simulate", "--example"):
            with self.subTest(policy=result["policy"]):
                output = self.output("run", "-k", "--policy", result["policy"], "echo", ":::", *"abcde")
                self.assertEqual(output.split(), [*"abcde"])

    def test_energy_picks_the_frugal_device_unless_the_deadline_forbids(self):
        self.teach_speeds(f"{GATED}; :".replace("{}", "a"))
        self.submit("--objective", "energy", f"{GATED}; :", ":::", "a")
        self.submit("--deadline", "5m", f"{GATED}; :", ":::", "a")
        self.assertEqual([self.jobs(batch)[0]["attempts"][0]["device"] for batch in "12"], ["slow-0", "fast-0"])
        self.evenkeel("cancel", "1", "2")
        self.submit("--deadline", "10s", f"{GATED}; :", ":::", "a")
        until(lambda: any("cannot be met" in notice for notice in self.json("status", "3")["notices"]))

    def test_a_straggler_restarts_on_the_faster_device_once_its_old_process_is_gone(self):
        job = "kill -0 $(cat pid) && touch overlap; echo $$ >pid; test $EVENKEEL_KIND = fast || exec sleep 600"
        self.teach_speeds(job)
        self.evenkeel("devices", "drain", "fast")
        run = self.start("run", "--restartable", ":::", job, stderr=subprocess.DEVNULL)
        first = until(lambda: self.lines("pid"))[0]
        self.evenkeel("devices", "resume", "fast")
        self.assertEqual(run.wait(), 0)
        self.assertEqual([(attempt["device"], attempt["outcome"]) for attempt in self.jobs()[0]["attempts"]],
                         [("slow-0", "restarted"), ("fast-0", "exited")])
        self.assertFalse(alive(first) or (self.folder / "overlap").exists())

    def test_a_finished_batch_is_measured_and_replayed_without_changing_the_history(self):
        self.evenkeel("run", "--policy", "round-robin", "sleep", ":::", *["0.05"] * 6, "bad", status=1)
        learned = self.output("history", "export")
        ran = self.json("report", "1")
        self.assertEqual((ran["policy"], ran["simulated"], ran["predicted_times"]), ("round-robin", False, 6))
        self.assertEqual([device["runs"] for device in ran["devices"]], [4, 3])
        self.assertGreaterEqual(ran["makespan_s"], ran["lower_bound_s"])
        self.assertGreater(ran["energy_j"], 3 * 0.05 * 300)

        (self.folder / "more.toml").write_text('[[device]]\nkind = "fast"\ncount = 6\n[[device]]\nkind = "new"\n')
        words = ["--batch", "1", "--devices", "more.toml", "--policy", "first-free"]
        self.assertEqual([device["runs"] for device in self.json("simulate", *words)[0]["devices"]], [1] * 6 + [0])
        text = self.output("simulate", *words)
        for remark in ("are predicted", "never run on new", "leave out 1 job"):
            self.assertIn(remark, text)
        self.assertEqual(self.output("history", "export"), learned)
