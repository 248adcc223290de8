"""GPU discovery, against fake driver libraries, and GPU assignment."""
from support import BUILD, GATED, Case

MASKS = "echo ${CUDA_VISIBLE_DEVICES-unset},${ROCR_VISIBLE_DEVICES-unset},${HIP_VISIBLE_DEVICES-unset}"


def uuid(index):
    return f"GPU-{index:02x}000000-0000-0000-0000-000000000000"


class Discovered(Case):
    DEVICES = None

    def setUp(self):
        super().setUp()
        self.env |= {"LD_LIBRARY_PATH": str(BUILD / "fakes"),
                     "EVENKEEL_FAKE_GPUS": ",".join(["Tesla V100-SXM2-16GB"] * 4)}

    def gpus(self, **env):
        return [(device["name"], device["gpu"]) for device in self.json("devices", env=env) if device["type"] == "gpu"]

    def test_each_gpu_job_sees_its_own_and_cpu_jobs_see_none(self):
        self.submit("--on", "gpu", f"echo $CUDA_VISIBLE_DEVICES >>seen; {GATED}", ":::", *"abcd")
        self.await_files(*(f"started-{name}" for name in "abcd"))
        self.assertEqual(sorted(self.lines("seen")), [uuid(index) for index in range(4)])
        self.assertEqual(self.output("run", "--on", "cpu", ":::", MASKS), ",,unset\n")

    def test_without_on_the_masks_are_left_alone_and_a_hint_is_given(self):
        result = self.evenkeel("run", ":::", MASKS, env={"CUDA_VISIBLE_DEVICES": "1"})
        self.assertEqual(result.stdout, b"1,unset,unset\n")
        self.assertIn(b"--on gpu", result.stderr)

    def test_only_the_visible_gpus_are_offered(self):
        self.assertEqual([gpu for _, gpu in self.gpus(CUDA_VISIBLE_DEVICES="2,3")], [uuid(2), uuid(3)])

    def test_a_later_submitters_mask_is_honoured_too(self):
        self.assertEqual(len(self.gpus()), 4)
        seen = self.output("run", "--on", "gpu", "echo $CUDA_VISIBLE_DEVICES; :", ":::", *"abcd",
                           env={"CUDA_VISIBLE_DEVICES": "GPU-01"})
        self.assertEqual(set(seen.split()), {uuid(1)})

    def test_a_mask_counts_unequal_cards_as_cuda_does(self):
        self.assertEqual(self.gpus(EVENKEEL_FAKE_GPUS="Tesla K80,NVIDIA GeForce RTX 3090", CUDA_VISIBLE_DEVICES="0"),
                         [("rtx-3090-0", uuid(1))])

    def test_mig_instances_replace_their_card_and_a_lost_card_is_reported(self):
        self.assertEqual([name for name, _ in self.gpus(EVENKEEL_FAKE_GPUS="A100 MIG,lost")],
                         ["a100-mig-3g-20gb-0", "a100-mig-3g-20gb-1"])
        self.assertIn(b"GPU 1 does not answer", self.evenkeel("devices").stderr)

    def test_a_crashing_driver_costs_only_its_gpus(self):
        self.assertIn(b"crashed", self.evenkeel("devices", env={"EVENKEEL_FAKE_NVML": "crash"}).stderr)
        self.assertEqual(self.output("run", "echo", ":::", "a"), "a\n")

    def test_init_writes_what_was_discovered(self):
        def described():
            fields = "name kind type slots memory_bytes gpu cpus opencl".split()
            return [[device[field] for field in fields] for device in self.json("devices")]

        before = described()
        self.evenkeel("devices", "--init")
        self.assertIn(uuid(3), (self.home / "devices.toml").read_text())
        self.assertEqual(described(), before)
        self.assertIn("there already", self.refusal("devices", "--init"))


class Configured(Case):
    def test_three_slots_run_three_jobs_whatever_j_says(self):
        self.set_devices({"kind": "a40", "type": "gpu", "slots": 3}, {"kind": "core"})
        self.submit("--on", "gpu", "-j8", GATED, ":::", *"abcde")
        self.assertEqual(self.states().count("running"), 3)
        self.assertEqual(self.output("run", "echo", ":::", "CPU jobs start"), "CPU jobs start\n")

    def test_amd_gets_exactly_one_mask(self):
        self.set_devices({"kind": "mi100", "type": "gpu", "vendor": "amd", "gpus": ["1"]})
        inherited = {"HIP_VISIBLE_DEVICES": "0", "CUDA_VISIBLE_DEVICES": "0"}
        self.assertEqual(self.output("run", "--on", "gpu", ":::", MASKS, env=inherited), "unset,1,unset\n")

    def test_a_job_with_variants_runs_once_with_the_command_for_its_device(self):
        self.set_devices({"kind": "core"}, {"kind": "a40", "type": "gpu"})
        self.submit("--on", "any", "--variant", f"gpu=echo gpu $EVENKEEL_KIND >>ran; {GATED}",
                    f"echo cpu $EVENKEEL_KIND >>ran; {GATED}", ":::", "a", "b")
        self.await_files("started-a", "started-b")
        self.open_gate()
        self.evenkeel("wait", "1")
        self.assertEqual(sorted(self.lines("ran")), ["cpu core", "gpu a40"])

    def test_a_mask_narrows_the_cards_of_the_file_and_gpus_never_means_a_cpu(self):
        self.set_devices({"kind": "core", "slots": 4}, {"kind": "a40", "type": "gpu", "count": 4})
        seen = self.output("run", "--on", "any", "--gpus", "1", "echo x$CUDA_VISIBLE_DEVICES; :", ":::", *"abcdef",
                           env={"CUDA_VISIBLE_DEVICES": "2,3"})
        self.assertEqual(set(seen.split()), {"x2", "x3"})

    def test_a_job_may_take_several_gpus(self):
        self.set_devices({"kind": "a40", "type": "gpu", "count": 3})
        self.submit("--gpus", "2", f"echo $CUDA_VISIBLE_DEVICES >>seen; {GATED}", ":::", "a", "b")
        self.await_files("started-a")
        self.assertEqual((self.states(), self.lines("seen")), (["running", "queued"], ["0,1"]))
