#pragma once

#include "engine/scheduler/world.h"

namespace evenkeel {

struct Restarts {
  std::vector<std::pair<AttemptId, DeviceId>> moves;
  /// A job that is not a straggler yet may become one.
  Seconds recheckIn = kForever;
};

/// The batch's running jobs that would clearly end sooner if started afresh on an idle device.
Restarts findRestarts(const World& world, const Batch& batch);

}  // namespace evenkeel
