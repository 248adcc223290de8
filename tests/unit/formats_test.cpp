// Small stored files as released versions wrote them. tests/system/test_formats.py has the larger ones.
#include <evenkeel/split.h>
#include <gtest/gtest.h>

#include "fake_root.h"
#include "protocol/cluster/settings.h"

namespace evenkeel {
namespace {

using StoredSamples = test::FakeRoot;

TEST_F(StoredSamples, AClustersSettingsAreReadWhole) {
  put("/cluster.toml",
      "listen = \"0.0.0.0:4270\"\nadvertise = \"head:4270\"\nsilence_seconds = 20\nlease_seconds = 30\n"
      "lease_share = 0.5\n");
  put("/cluster/members/lab2", "agent-lab2:secret");
  put("/cluster/slurm.toml",
      "folder = '/data'\nidle_seconds = 45.0\nnodes = 8\noptions = [ '--time=5' ]\nvariables = [ 'A=1' ]\n");
  const ClusterFiles files({root, root});
  const ClusterSettings own = files.settings();
  EXPECT_EQ(
      std::tuple(own.listen, own.advertise, own.silence.count(), own.leastLease.count(), own.leaseShare),
      std::tuple("0.0.0.0:4270", "head:4270", 20, 30, 0.5));
  const SlurmSettings slurm = files.slurm().value_or(SlurmSettings{});
  EXPECT_EQ(
      std::tuple(slurm.folder, slurm.idle.count(), slurm.nodes, slurm.options.at(0), slurm.variables.at(0)),
      std::tuple("/data", 45, 8, "--time=5", "A=1"));
  EXPECT_EQ(files.members(), std::vector<std::string>{"lab2"});
}

TEST_F(StoredSamples, ASplitHistoryIsReadWhole) {
  const std::string saved =
      "evenkeel split history 1\nworker \"a gpu\" 0.5 0.25 64\nlesson 1 0.5 1 0 0 0.75\nend\n";
  EXPECT_EQ(SplitHistory(saved).save(), saved);
  EXPECT_THROW(SplitHistory("evenkeel split history 1\nlessen 1 1 1 1 1 1\nend\n"), std::invalid_argument);
}

}  // namespace
}  // namespace evenkeel
