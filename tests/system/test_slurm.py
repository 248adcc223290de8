"""Agents as the jobs of a real, private Slurm on loopback."""
import subprocess

from cluster_support import ClusterCase
from local_slurm import local_slurm
from moving_support import SELF_SAVING
from support import GATED, until


class Slurm(ClusterCase):
    def setUp(self):
        super().setUp()
        self.evenkeel("devices", "drain", "here")
        self.env |= self.enterContext(local_slurm(self.folder)) | {"TMPDIR": str(self.folder)}
        self.addCleanup(self.empty_the_queue)

    def slurm(self, *words):
        return subprocess.run(words, env=self.env, capture_output=True, text=True).stdout

    def empty_the_queue(self):
        self.evenkeel("cluster", "slurm", "--off")
        self.slurm("scancel", "--partition", "p")
        until(lambda: not self.slurm("squeue", "-h"))

    def test_agents_come_for_work_offer_their_allocation_and_leave(self):
        self.evenkeel("cluster", "slurm", "--nodes", "2", "--idle", "2", "--", "--cpus-per-task=1")
        self.assertEqual(self.slurm("squeue", "-h"), "")
        self.submit(GATED, ":::", *"abc")
        until(lambda: self.states().count("running") == 2)
        self.assertEqual(sorted((device["machine"] or "", device["slots"]) for device in self.json("devices")),
                         [("", 1), ("slurm1", 1), ("slurm2", 1)])
        self.open_gate()
        self.evenkeel("wait", "1")
        until(lambda: not self.slurm("squeue", "-h"))
        self.assertEqual((len(self.json("devices")), list(self.folder.glob("tmp.*"))), (1, []))

    def test_no_job_starts_that_would_outlast_the_allocation(self):
        self.evenkeel("cluster", "slurm", "--", "--time=5")
        self.submit("--estimate", "1h", ":::", "echo long")
        self.assertEqual(self.output("run", "--estimate", "1", ":::", "printf short"), "short")
        self.assertEqual(self.states(), ["queued"])
        self.assertIn("outlast", self.json("status", "1")["waiting_for"])

    def test_a_job_that_can_move_outlives_its_allocation(self):
        (self.folder / "train.py").write_text(SELF_SAVING)
        self.evenkeel("cluster", "slurm", "--", "--time=1")
        self.submit("--estimate", "1h", "--checkpoint-signal", "USR1", "python3 train.py", ":::", "gate")
        until(lambda: self.output("logs", "1"))
        until(lambda: self.jobs()[0]["attempts"][0]["outcome"] == "moved")
        self.open_gate()
        self.evenkeel("devices", "resume", "here")
        self.evenkeel("wait", "1")
        self.assertEqual((self.jobs()[0]["attempts"][-1].get("resumed"), self.output("logs", "1")[:4]),
                         (True, "0\n1\n"))

    def test_a_failing_sbatch_is_shown_and_not_hammered(self):
        self.assertIn("invalid partition", self.refusal("cluster", "slurm", "--", "--partition=none").lower())
        self.evenkeel("cluster", "slurm")
        self.slurm("scontrol", "update", "PartitionName=p", "State=INACTIVE")
        self.submit(":::", "true")
        until(lambda: "sbatch failed" in (self.json("status", "1")["waiting_for"] or ""))
        self.assertIn("trying again in 10", self.json("status", "1")["waiting_for"])
        self.assertEqual((self.home / "evenkeel.log").read_text().count("sbatch failed"), 1)
