#pragma once

#include <optional>

#include "base/system/home.h"
#include "base/system/supervised.h"

namespace evenkeel {

/// The processes that a coordinator with a cluster keeps running: the relay's hub, and the Slurm service.
class ClusterServices {
 public:
  ClusterServices(Home home, EventLoop& loop) : home_(std::move(home)), loop_(loop) {}

  /// Starts, stops and tells them as the cluster's files now ask.
  void reload();

 private:
  Home home_;
  EventLoop& loop_;
  std::optional<Supervised> hub_;
  std::optional<Supervised> slurm_;
  std::string slurmSettings_;
};

}  // namespace evenkeel
