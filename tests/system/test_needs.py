"""What a job needs: stated, learned, and refused."""
import csv
import io
import os
import resource
import subprocess

from support import BUILD, GATED, PROGRAM, Case, until

MEGABYTE = 1 << 20
# It takes that many megabytes in each of that many processes, and then waits for the test.
HOG = """import os, sys, time
children = int(sys.argv[2]) - 1
while children and os.fork():
    children -= 1
held = bytearray(b"x") * (int(sys.argv[1]) << 20)
open(f"holds-{os.getpid()}", "w").close()
while not os.path.exists("gate"):
    time.sleep(0.01)
try:
    while True:
        os.wait()
except ChildProcessError:
    pass
"""


class NeedsCase(Case):
    def running(self, batch):
        return self.states(batch).count("running")

    def booked(self, batch="1"):
        return [job["attempts"][-1]["booked"] for job in self.jobs(batch)]

    def predicted(self, *words):
        return self.json("predict", *words)[0]


class Stated(NeedsCase):
    DEVICES = [{"kind": "core", "slots": 8, "memory": "8G"},
               {"kind": "card", "type": "gpu", "count": 3, "memory": "8G"}]

    def test_one_gpu_and_four_cores(self):
        self.submit("--on", "gpu", "--cpus", "4", f"echo $EVENKEEL_CPUS; {GATED}", ":::", *"abc")
        until(lambda: self.running("1") == 2)
        self.assertEqual([device["used_slots"] for device in self.json("devices")], [8, 1, 1, 0])
        self.open_gate()
        self.evenkeel("wait", "1")
        self.assertEqual(self.output("logs", "1"), "4\n" * 3)

    def test_cpus_for_one_type_leave_the_gpus_in(self):
        self.submit("--on", "any", "--cpus", "cpu=2", "--policy", "first-free", GATED, ":::", *"abcdefgh")
        until(lambda: self.running("1") == 7)
        self.assertEqual([device["used_slots"] for device in self.json("devices")], [8, 1, 1, 1])

    def test_devices_that_a_request_rules_out_are_named(self):
        for options in (["--on", "any"], ["--variant", "gpu=true"]):
            said = self.evenkeel("run", "--slots", "2", *options, "true", ":::", "a").stderr.decode()
            self.assertRegex(said, "left out: card-0, card-1, card-2 .*--slots")
        self.assertRegex(self.output("why", "1.1"), "left out: card-0")

    def test_each_job_has_its_own_amounts(self):
        self.evenkeel("run", "--cpus", "{1}", "--memory", "{2}", "--estimate", "{1}m", "true {1}",
                      ":::", "1", "3", ":::+", "1G", "")
        self.assertEqual([booked["slots"] for booked in self.booked()], [1, 3])
        self.assertEqual(self.booked()[0]["memory_bytes"], 1 << 30)
        self.assertEqual([round(job["attempts"][0]["predicted_s"]) for job in self.jobs()], [60, 180])

    def test_several_gpus_are_planned(self):
        self.evenkeel("run", "--gpus", "{}", "true", ":::", "2", "1", "3")
        self.assertEqual([len(job["attempts"][0].get("devices", "1")) for job in self.jobs()], [2, 1, 3])
        self.evenkeel("run", "--gpus", "2", "true", ":::", "a", "b")
        self.assertIsNotNone(self.json("why", "2.1")["attempts"][0]["reason"]["batch_ends_in_s"])

    def test_what_no_device_can_meet_is_refused_with_the_job_and_the_largest(self):
        for option, values, largest in (("--memory", ("1G", "9G"), "8 GiB"), ("--cpus", ("8", "9"), "8 CPU slots"),
                                        ("--gpus", ("3", "4"), "3 GPUs")):
            self.assertRegex(self.refusal("run", option, "{}", "touch ran-{}", ":::", *values),
                             f"job 2 .*{option} .* the largest .*{largest}")
        self.assertRegex(self.refusal("run", "--memory", "{}", "true", ":::", "1G", "lots"), "job 2 .*must be a size")
        self.assertIn("no device type or kind is 'cpus'", self.refusal("run", "--cpus", "cpus=2", "true", ":::", "a"))
        self.assertEqual((self.json("status"), list(self.folder.glob("ran-*"))), ([], []))

    def test_an_inner_batch_may_use_what_its_callers_hold(self):
        inner = "touch started-{}; until [ -e started-a -a -e started-b ]; do sleep 0.01; done; " \
                "evenkeel run --memory 6G echo ::: {}"
        self.assertEqual(self.output("run", "-k", "--memory", "4G", inner, ":::", "a", "b"), "a\nb\n")
        self.assertEqual(self.output("run", "--gpus", "3", "evenkeel run --on gpu echo ::: {}", ":::", "c"), "c\n")

    def test_drain_takes_what_on_takes(self):
        for names, states in (("gpu", "idle drained drained drained"), ("core,card-1", "drained idle drained idle")):
            self.evenkeel("devices", "resume", "any")
            self.evenkeel("devices", "drain", names)
            self.assertEqual([device["state"] for device in self.json("devices")], states.split())

    def test_the_simulator_takes_the_same_amounts(self):
        (self.folder / "jobs.csv").write_text("command,cpus,gpus,memory,seconds:core,seconds:card\n"
                                              "a,6,,1G,10,\nb,4,,1G,10,\nc,1,,7 GB,10,\nd,1,2,,,5\ne,1,2,,,5\n")
        words = ["simulate", "jobs.csv", "--devices", "home/devices.toml", "--exact"]
        rows = list(csv.DictReader(io.StringIO(self.output(*words, "--schedule", "-"))))
        self.assertEqual((sorted(row["job"] for row in rows), max(float(row["end"]) for row in rows)),
                         (list("1234455"), 20))
        (self.folder / "jobs.csv").write_text("command,memory,seconds:core,seconds:card\na,16,1,\n")
        self.assertRegex(self.refusal(*words), "row 2.*needs a unit")


class Learned(NeedsCase):
    DEVICES = [{"kind": "core", "slots": 4, "memory": "250M"}]

    def setUp(self):
        super().setUp()
        (self.folder / "hog.py").write_text(HOG)

    def await_use(self, megabytes):
        until(lambda: self.json("devices")[0]["used_memory_bytes"] > megabytes * MEGABYTE)

    def test_jobs_that_need_two_fifths_run_two_at_once_as_soon_as_that_is_seen(self):
        self.submit("python3 hog.py 90 1; :", ":::", "first")
        self.await_use(90)
        self.submit("python3 hog.py 90 1; :", ":::", *"abcd")
        until(lambda: self.running("2"))
        self.assertEqual(self.running("2"), 1)
        self.open_gate()
        self.evenkeel("wait")
        self.evenkeel("shutdown")
        (self.folder / "gate").unlink()
        for options, count in (([], 2), (["--memory", "10M"], 4)):
            batch = self.submit(*options, "python3 hog.py 90 1; :", ":::", *"abcd")
            until(lambda: self.running(batch))
            self.assertEqual(self.running(batch), count)
            self.evenkeel("cancel", batch)
            self.evenkeel("wait", batch, status=4)

    def test_the_memory_of_all_its_processes_counts(self):
        self.submit("--once", "python3 hog.py 40 4")
        self.await_use(160)
        self.open_gate()
        self.evenkeel("wait", "1")
        self.assertGreater(self.jobs()[0]["attempts"][0]["peak_memory_bytes"], 160 * MEGABYTE)

    def test_what_is_learned_is_predicted_exported_and_imported(self):
        self.assertEqual([self.predicted("align x")[name] for name in ("memory_bytes", "gpu_memory_bytes", "cpus")],
                         [None] * 3)
        self.evenkeel("history", "import", "-",
                      input=b"command,kind,seconds,peak_memory_bytes,cores\nalign x,core,5,100000000,64\n")
        predicted = self.predicted("align x")
        self.assertTrue(1e8 < predicted["memory_bytes"] < 1.2e8)
        self.assertEqual(self.predicted("--memory", "20M", "align x")["memory_bytes"], 20 * MEGABYTE)
        row = next(csv.DictReader(io.StringIO(self.output("history", "export"))))
        self.assertEqual((row["peak_memory_bytes"], row["cores"]), ("100000000", "64"))

    def test_a_wide_program_gets_its_cores_unless_j_or_cpus_say_otherwise(self):
        (self.folder / "encode").write_text('touch "started-$1"; until [ -e gate ]; do sleep 0.01; done')
        self.evenkeel("history", "import", "-", input=b"command,kind,seconds,cores\nsh encode z,core,5,4096\n")
        self.assertEqual(self.predicted("sh encode a")["cpus"], 4)
        for options, count in (([], 1), (["-j", "3"], 3), (["--cpus", "2"], 2)):
            batch = self.submit(*options, "sh encode", ":::", *"abcd")
            until(lambda: self.running(batch))
            self.assertEqual(self.running(batch), count)
            self.evenkeel("cancel", batch)
            self.evenkeel("wait", batch, status=4)

    def test_the_cores_that_a_job_kept_busy_are_recorded(self):
        self.evenkeel("run", "--once", "timeout 0.5 sh -c 'while :; do :; done'; :")
        attempt = self.jobs()[0]["attempts"][0]
        self.assertAlmostEqual(self.json("history", "export")[0]["cores"], attempt["cpu_s"] / attempt["elapsed_s"], 3)

    def test_a_job_that_ran_out_is_said_to_have_and_gets_more_room_if_it_has_tries(self):
        greedy = "ulimit -v 200000; python3 -c 'bytearray(1 << 30)'"
        said = self.evenkeel("run", "--retries", "2", "--once", greedy, status=1).stderr.decode()
        self.assertIn("ran out of memory", said)
        first, second = self.jobs()[0]["attempts"]
        self.assertEqual((first["ran_out_of"], second["booked"]["memory_bytes"]), ("memory", 250 * MEGABYTE))
        self.evenkeel("run", "--once", greedy, status=1)
        self.assertEqual(len(self.jobs("2")[0]["attempts"]), 1)


class Cards(NeedsCase):
    DEVICES = [{"kind": "small", "type": "gpu", "memory": "8G"}, {"kind": "large", "type": "gpu", "memory": "24G"}]

    def sweep(self, last_words):
        (self.folder / "sweep").write_text(f'[ $EVENKEEL_KIND = large ] || {{ echo "{last_words}" >&2; exit 1; }}')
        self.evenkeel("run", "--on", "gpu", "--retries", "2", "--policy", "round-robin", "sh sweep", ":::", *"abcdefgh")

    def kinds_of_other_work(self):
        return set(self.output("run", "--on", "gpu", "--policy", "round-robin", "echo $EVENKEEL_KIND; :",
                               ":::", "a", "b").split())

    def test_only_the_work_that_ran_out_avoids_the_small_cards_and_why_says_so(self):
        self.sweep("RuntimeError: CUDA out of memory.")
        self.assertEqual([device["state"] for device in self.json("devices")], ["idle", "idle"])
        self.evenkeel("shutdown")
        self.evenkeel("run", "--on", "gpu", "sh sweep", ":::", "x", "y")
        self.assertRegex(self.output("why", "2.1"), r"left out: small .*video memory in its 8 GiB")
        self.assertEqual(self.kinds_of_other_work(), {"small", "large"})

    def test_a_device_that_is_set_aside_shows_in_status_and_is_tried_again(self):
        self.sweep("no such kernel")
        self.assertRegex(self.output("status"), "set aside.*small-0")
        self.assertEqual(self.kinds_of_other_work(), {"small", "large"})
        self.assertNotIn("set aside", self.output("status"))


class VideoMemory(NeedsCase):
    DEVICES = None

    def test_each_jobs_own_is_learned(self):
        self.env |= {"LD_LIBRARY_PATH": str(BUILD / "fakes"), "EVENKEEL_FAKE_GPUS": "Tesla V100-SXM2-16GB",
                     "EVENKEEL_FAKE_USERS": str(self.folder / "users")}
        (self.folder / "train").write_text("echo $$ 5 >users; until [ -e gate ]; do sleep 0.01; done")
        self.submit("--on", "gpu", "--once", "sh train")
        until(lambda: self.json("devices")[-1].get("used_memory_bytes") == 5 << 30)
        self.open_gate()
        self.evenkeel("wait", "1")
        self.assertAlmostEqual(self.predicted("--on", "gpu", "sh train")["gpu_memory_bytes"] / (5 << 30), 1.08,
                               delta=0.06)


class Surroundings(Case):
    def run_under(self, prefix, command):
        result = subprocess.run(["sh", "-c", f'{prefix} "$0" run --once "$1"', PROGRAM, command], env=self.env,
                                cwd=self.folder, capture_output=True, text=True, check=True)
        return result.stdout.strip(), result.stderr

    def test_a_job_gets_its_own_submitters_limits_and_cpus(self):
        cpus = sorted(os.sched_getaffinity(0))
        show = "echo $(ulimit -Sn) $(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0)))')"
        most = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 2048)
        for files, own in ((300, cpus[:1]), (most, cpus[-1:]), (500, cpus)):
            self.assertEqual(self.run_under(f"ulimit -Sn {files}; taskset -c {','.join(map(str, own))}", show),
                             (" ".join(map(str, [files, *own])), ""))

    def test_a_limit_that_cannot_be_raised_gets_a_message(self):
        # In a user namespace, root too may not raise a limit.
        self.run_under("ulimit -n 300; unshare --map-current-user", "true")
        limit, said = self.run_under("ulimit -n 500;", "ulimit -n")
        self.assertEqual(limit, "300")
        self.assertIn("a lower 'ulimit -n' than yours", said)
