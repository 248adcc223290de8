#include "server/cluster_services.h"

#include <csignal>

#include "base/system/files.h"
#include "base/system/subprocess.h"
#include "protocol/cluster/settings.h"

namespace evenkeel {

void ClusterServices::reload() {
  const ClusterFiles files(home_);
  if (!files.exist()) {
    hub_.reset();
  } else if (hub_) {
    hub_->signal(SIGHUP);
  } else {
    hub_.emplace(loop_, std::vector<std::string>{requireHelper("evenkeel-relay", "evenkeel-cluster"), "hub"});
  }
  const std::string settings = tryReadFile(files.path("slurm.toml")).value_or("");
  if (std::exchange(slurmSettings_, settings) == settings) return;
  slurm_.reset();
  if (!settings.empty()) slurm_.emplace(loop_, std::vector<std::string>{"evenkeel", "slurm"});
}

}  // namespace evenkeel
