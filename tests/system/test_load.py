"""Other people's load, measured power and heterogeneity. It loads the machine, so it runs alone."""
import json
import os
import subprocess

from support import BUILD, GATED, Case, until


class Cores(Case):
    CPUS = sorted(os.sched_getaffinity(0))[:2]
    DEVICES = [{"kind": "core", "count": 2, "cpus": CPUS, "idle_watts": 5, "active_watts": 20}]

    def occupy(self, index):
        loops = [subprocess.Popen(["taskset", "-c", str(self.CPUS[index]), "sh", "-c", "while :; do :; done"],
                                  start_new_session=True)
                 for _ in range(5)]

        def stop():
            for loop in loops:
                loop.kill()
                loop.wait()

        self.addCleanup(stop)
        return stop

    def test_lone_jobs_follow_the_free_core_and_why_shows_the_delay(self):
        for busy in (0, 1):
            stop = self.occupy(busy)
            until(lambda: (devices := self.json("devices"))[busy]["delay"] > 2 * devices[1 - busy]["delay"])
            batch = self.submit(":::", f"program{'ab'[busy]}=1 true")
            self.evenkeel("wait", batch, status=None)
            attempt = self.json("why", f"{batch}.1")["attempts"][0]
            self.assertEqual(attempt["device"], f"core-{1 - busy}")
            rival = attempt["reason"]["options"][1]
            self.assertGreater(rival["delay"], attempt["reason"]["options"][0]["delay"])
            self.assertAlmostEqual(rival["work_s"] * rival["delay"], rival["predicted_s"], places=3)
            self.assertIn("of work times a delay of", self.output("why", f"{batch}.1"))
            stop()

    def test_a_probe_is_kept_and_power_that_is_not_measured_says_so(self):
        speeds = [device["speed"] for device in self.json("devices", "probe")]
        self.assertTrue(all(figure > 0 for figure in speeds[0].values()))
        self.evenkeel("shutdown")
        devices = self.json("devices")
        self.assertEqual([device["speed"] for device in devices], speeds)
        self.assertIn("W measured" if devices[0]["watts_measured"] else "5 W estimated", self.output("devices"))
        self.assertEqual(self.json("heterogeneity")["floating_point"]["hl"], 0)


class Cards(Case):
    DEVICES = None

    def setUp(self):
        super().setUp()
        self.env |= {"LD_LIBRARY_PATH": str(BUILD / "fakes"), "EVENKEEL_FAKE_GPUS": "Tesla V100,Tesla V100",
                     "EVENKEEL_FAKE_STATE": str(self.folder / "state")}

    def card(self):
        return next(device for device in self.json("devices") if device["name"] == "v100-0")

    def set_card(self, busy=0, gibibytes=0, watts=-1, millijoules=-1):
        (self.folder / "next").write_text(f"{busy} {gibibytes} {watts} {millijoules}")
        (self.folder / "next").rename(self.folder / "state")

    def test_the_first_job_after_a_start_heeds_a_full_card(self):
        self.set_card(gibibytes=12)
        self.submit("--on", "v100-0", "--gpu-memory", "8G", ":::", "true")
        self.assertEqual(self.jobs()[0]["attempts"], [])

    def test_a_neighbour_is_seen_while_our_jobs_hold_the_card(self):
        self.env["EVENKEEL_FAKE_USERS"] = str(self.folder / "users")
        self.set_card()
        self.submit("--on", "v100-0", "echo $$ > pid; " + GATED, ":::", "a")
        self.await_files("started-a")
        (self.folder / "users").write_text(f"{self.lines('pid')[0]} 3\n{os.getpid()} 9\n")
        self.set_card(gibibytes=12)
        until(lambda: self.card()["load"]["foreign_gpu_bytes"] == 9 << 30)

    def test_memory_that_is_declared_but_not_yet_taken_hides_no_neighbour(self):
        self.set_card(gibibytes=10)
        self.submit("--on", "v100-0", "--gpu-memory", "5G", GATED, ":::", "a")
        self.await_files("started-a")
        self.set_card(gibibytes=10, watts=77)
        until(lambda: self.card()["watts"] == 77)
        self.assertEqual(self.card()["load"]["foreign_gpu_bytes"], 10 << 30)

    def test_a_job_avoids_or_waits_for_a_card_whose_memory_is_taken(self):
        self.set_card(gibibytes=12)
        until(lambda: (self.card()["load"] or {}).get("foreign_gpu_bytes") == 12 << 30)
        echo = ["echo $EVENKEEL_DEVICE; :", ":::"]
        self.assertEqual(self.output("run", "--gpu-memory", "8G", *echo, *"abcd").split(), ["v100-1"] * 4)
        self.assertEqual(self.output("run", "--on", "v100-0", "--gpu-memory", "2G", *echo, "a"), "v100-0\n")
        batch = self.submit("--on", "v100-0", "--gpu-memory", "8G", *echo, "a")
        self.assertIn("other processes hold their memory", self.json("status", batch)["waiting_for"])
        self.set_card()
        self.evenkeel("wait", batch)

    def test_a_card_that_others_use_has_a_delay(self):
        self.set_card(busy=100)
        until(lambda: self.card()["delay"] > 1.9)
        self.assertEqual(self.output("run", "--on", "gpu", ":::", "echo $EVENKEEL_DEVICE"), "v100-1\n")

    def test_power_is_measured_learned_and_planned_with(self):
        self.set_card()
        until(lambda: self.card()["load"])
        self.assertEqual((self.card()["watts"], self.card()["watts_measured"]), (None, False))
        self.set_card(watts=200)
        until(lambda: self.card()["watts"] == 200)
        self.submit("--on", "v100-0", GATED, ":::", "a")
        for watts in (201, 200, 201, 200):
            self.set_card(watts=watts)
            until(lambda: self.card()["watts"] == watts)
        self.open_gate()
        self.evenkeel("wait", "1")
        self.assertAlmostEqual(self.jobs()[0]["attempts"][0]["measured_watts"], 200.5, delta=0.5)
        self.evenkeel("shutdown")
        result = self.evenkeel("run", "--on", "gpu", "--objective", "energy", GATED, ":::", "a", "b")
        self.assertNotIn(b"planning for time", result.stderr)
        self.assertTrue(self.json("why", "2.1")["attempts"][0]["reason"]["options"][0]["energy_learned"])

    def test_the_energy_counter_is_preferred_and_a_reset_is_not_a_reading(self):
        self.set_card(watts=70, millijoules=10**9)
        until(lambda: self.card()["watts"] == 70)
        self.set_card(watts=70, millijoules=10**9 + 900_000)
        until(lambda: self.card()["watts"] > 100)
        self.set_card(watts=60, millijoules=5)
        seen = set()
        until(lambda: seen.add(self.card()["watts"]) or 60 in seen)
        self.assertLess(max(seen), 10_000)


class Tables(Case):
    def test_times_become_speeds_and_missing_cells_are_left_out(self):
        table = b"Machine;MHz;Sort seconds\na;100;1,0\nb;300;0,5\nc;;0,25\n"
        found = json.loads(self.output("heterogeneity", "-", "--json", input=table))
        self.assertEqual((round(found["MHz"]["hl"], 9), found["MHz"]["machines"]), (0.5, 2))
        self.assertAlmostEqual(found["Sort seconds"]["hl"], 10 / 21)
        self.assertIn("row 2", self.refusal("heterogeneity", "-", input=b"name,seconds\na,0\n"))

    def test_simulated_load_slows_a_device_and_a_misspelt_one_is_named(self):
        (self.folder / "jobs.csv").write_text("command,seconds:core\njob,10\n")
        (self.folder / "one.toml").write_text('[[device]]\nkind = "core"\n')
        words = ["jobs.csv", "--devices", "one.toml", "--load", "-"]
        self.assertEqual(self.json("simulate", *words, input=b"device,start,run_queue\ncore,5,2\n")[0]["makespan_s"],
                         20)
        self.assertIn("core-0", self.refusal("simulate", *words, input=b"device,start,run_queue\ncore0,5,2\n"))
