"""What is read from real commands, files and variables, and where real jobs are then placed."""
import csv
import io
import shutil

from support import BUILD, Case


class Predicting(Case):
    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)

    def learn(self, runs):
        """Runs each (command, seconds, options) for real, but leaves it learned with that time, which has no noise."""
        times = []
        for command, seconds, options in runs:
            self.evenkeel("run", ":::", command, **options)
            times.append(seconds)
        rows = list(csv.DictReader(io.StringIO(self.output("history", "export"))))
        with (self.folder / "history.csv").open("w", newline="") as file:
            table = csv.DictWriter(file, list(rows[0]))
            table.writeheader()
            table.writerows(row | {"seconds": seconds} for row, seconds in zip(rows, times, strict=True))
        self.evenkeel("shutdown")
        for path in self.home.glob("evenkeel.db*"):
            path.unlink()
        self.evenkeel("history", "import", "history.csv")
        self.evenkeel("shutdown")

    def predict(self, command, **options):
        return self.json("predict", "--", command, **options)[0]

    def assert_predicts(self, command, seconds, **options):
        self.assertAlmostEqual(self.predict(command, **options)["predicted_s"] / seconds, 1, delta=0.15, msg=command)

    def test_settings_in_a_config_file_count_also_after_an_edit(self):
        self.write("train.sh", "")
        forms = {"yaml": "epochs: {}\nname: hunter2\n", "json": '{{"epochs": {}}}',
                 "toml": "epochs = {}", "ini": "epochs={}"}

        def runs():
            for epochs, (ending, form) in zip((10, 80, 20, 40, 5, 60, 30, 15), 2 * list(forms.items())):
                self.write(f"a.{ending}", form.format(epochs))
                yield f"sh train.sh --config a.{ending}", epochs, {}

        self.learn(runs())
        self.write("a.yaml", forms["yaml"].format(50))
        self.assert_predicts("sh train.sh --config a.yaml", 50)
        part = self.predict("sh train.sh --config a.yaml")["parts"][0]
        self.assertEqual((part["source"], part["name"], part["value"]), ("a.yaml", "epochs", "50"))
        self.assertRegex(self.output("predict", "sh train.sh --config a.yaml"), r"a\.yaml: epochs +50 +matters: 1\dx")

    def test_no_text_of_a_config_file_is_stored(self):
        self.write("a.yaml", "launchcode: hunter2\npassword: 987654321\n")
        self.evenkeel("run", "cat {} >/dev/null", ":::", "a.yaml")
        self.assertIn("setting:", self.output("history", "export"))
        stored = self.output("history", "export").encode()
        self.evenkeel("shutdown")
        stored += b"".join(path.read_bytes() for path in self.home.rglob("*") if path.is_file())
        for text in (b"launchcode", b"hunter2", b"987654321"):
            self.assertNotIn(text, stored)

    def test_a_folder_counts_by_its_size(self):
        for name, files in zip("abcdef", (1, 8, 2, 16, 4, 12)):
            for file in range(files):
                self.write(f"{name}/part/{file}", "x" * 100_000)
        self.learn((f"du {name}", files, {}) for name, files in zip("abcde", (1, 8, 2, 16, 4)))
        self.assert_predicts("du f", 12)

    def test_a_variable_counts_whether_or_not_the_script_mentions_it(self):
        self.write("open.sh", ": $EPOCHS")
        self.write("closed.sh", "")
        self.learn((f"sh {script}", epochs, {"env": {"EPOCHS": str(epochs)}})
                   for script in ("open.sh", "closed.sh") for epochs in (2, 16, 4, 8, 32))
        for script in ("open.sh", "closed.sh"):
            self.assert_predicts(f"sh {script}", 24, env={"EPOCHS": "24"})
            self.assertEqual(self.predict(f"sh {script}", env={"EPOCHS": "24"})["parts"][0]["name"], "$EPOCHS")

    def test_projects_are_told_apart_and_a_copy_starts_from_what_is_known(self):
        projects = {"a": ("# one", 1), "b": ("# two", 3), "twin": ("# one", 9)}
        for name, (text, _) in projects.items():
            self.write(f"{name}/train.sh", text)
        self.learn((f"sh train.sh {size}", size * rate, {"cwd": self.folder / name})
                   for size in (2, 8, 4, 6, 3, 7) for name, (_, rate) in projects.items())
        for name, (_, rate) in projects.items():
            self.assert_predicts("sh train.sh 5", 5 * rate, cwd=self.folder / name)
        shutil.copytree(self.folder / "b", self.folder / "copy")
        self.assert_predicts("sh copy/train.sh 5", 15)
        self.write("other/train.sh", "# three")
        self.assertIn("a guess", self.output("predict", "sh other/train.sh 5"))

    def test_a_new_script_behind_a_launcher_is_a_guess_and_an_old_one_is_known(self):
        launchers = ["conda run -n lab python {}", "uv run {}", "pixi run python {}",
                     "docker run --rm -v .:/w lab python {}", "apptainer exec lab.sif python {}",
                     "accelerate launch {}", "source env.sh && python {}", "bash -c 'python {}'"]
        rows = "".join(f"{form.format('old.py')},core,7\n" for form in launchers)
        self.write("history.csv", "command,kind,seconds\n" + rows)
        self.evenkeel("history", "import", "history.csv")
        for name in ("old.py", "new.py"):
            self.write(name, f"# {name}")
        for form in launchers:
            self.assertEqual(self.predict(form.format("old.py"))["runs"], len(launchers))
            self.assert_predicts(form.format("old.py"), 7)
            self.assertIn("a guess", self.output("predict", form.format("new.py")))

    def test_the_range_widens_when_a_script_is_edited(self):
        self.write("job.sh", "#!/bin/sh\n")
        self.learn(("./job.sh", 2, {}) for _ in range(8))
        self.assertLess(self.predict("./job.sh")["high_s"], 2.5)
        self.write("job.sh", "#!/bin/sh\n# slower\n")
        self.assertGreater(self.predict("./job.sh")["high_s"], 20)
        self.assertIn("changed since its last run", self.output("predict", "./job.sh"))

    def test_files_that_an_earlier_batch_writes_are_read_when_it_has_ended(self):
        self.evenkeel("devices", "drain", "core")
        self.submit(":::", "echo 'epochs: 17' > a.yaml")
        self.submit("--after", "1", "cat", ":::", "a.yaml")
        self.evenkeel("devices", "resume", "core")
        self.evenkeel("wait", "2")
        self.assertRegex(self.output("history", "export"), r"cat a\.yaml,.*11:a\.yaml,.*setting:\w+:\w+:17\b")

    def test_a_file_system_that_hangs_costs_only_the_sizes(self):
        slow = {"LD_PRELOAD": str(BUILD / "fakes" / "libhung-mount.so")}
        self.evenkeel("devices")
        result = self.evenkeel("run", "echo", ":::", "hung-mount/a", env=slow)
        self.assertEqual(result.stdout, b"hung-mount/a\n")
        self.assertIn(b"took too long", result.stderr)

    def test_simulate_learns_from_the_inputs_column(self):
        rows = "".join(f"tool f{size},{size * 10**6}:f{size},{size}\n" for size in (*range(10, 30), 400))
        self.write("jobs.csv", "command,inputs,seconds:core\n" + rows.replace("f400", "f9"))
        self.assertEqual(self.json("simulate", "jobs.csv", "--devices", "home/devices.toml")[0]["makespan_s"], 400)
        self.write("jobs.csv", "command,inputs,seconds:core\ntool a,a,1\n")
        self.assertIn("BYTES:PATH", self.refusal("simulate", "jobs.csv", "--devices", "home/devices.toml"))
        self.write("jobs.csv", "command,input,seconds:core\ntool a,5:a,1\n")
        self.assertIn("did you mean 'inputs'", self.refusal("simulate", "jobs.csv", "--devices", "home/devices.toml"))
        self.write("jobs.csv", "command,input,seconds:core\ntool a,a,1\n")
        self.evenkeel("simulate", "jobs.csv", "--devices", "home/devices.toml")


class Placing(Case):
    """The GPUs are made up, and the jobs sleep for longer on the old ones."""

    def use_gpus(self, slots):
        self.set_devices(*({"kind": kind, "type": "gpu", "count": 2, "slots": slots, "env": {"SLOWNESS": slowness}}
                           for kind, slowness in (("old", "8"), ("new", "2"))))

    def devices_used(self, program, *values):
        (self.folder / program).write_text("sleep 0.$SLOWNESS\n")
        batch = self.submit("--on", "gpu", "sh", program, ":::", *map(str, values))
        self.evenkeel("wait", batch)
        return sorted(job["attempts"][0]["device"] for job in self.jobs(batch))

    def test_two_job_batches_find_the_fast_pair_and_a_new_program_uses_all_four(self):
        self.use_gpus(slots=1)
        used = [self.devices_used("train.sh", 100 + batch, 110 + batch) for batch in range(4)]
        self.assertEqual(used[2:], 2 * [["new-0", "new-1"]])
        self.assertEqual(self.devices_used("other.sh", 11, 12, 13, 14), ["new-0", "new-1", "old-0", "old-1"])

    def test_jobs_spread_over_idle_gpus_before_they_share(self):
        self.use_gpus(slots=4)
        self.assertEqual(self.devices_used("train.sh", 11, 12, 13, 14), ["new-0", "new-1", "old-0", "old-1"])
