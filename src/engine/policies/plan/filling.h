#pragma once

#include <deque>

#include "engine/scheduler/world.h"

namespace evenkeel {

/// A job in a pool's share of a plan.
struct Step {
  JobNumber job = 0;
  Seconds time{};
  const char* rule = nullptr;
  std::optional<AttemptId> running;  ///< On a slower kind.
  /// Only among jobs that take unequal room.
  Footprint footprint;
  double lanes = 1;
};

using Steps = std::deque<Step>;

// Filling devices with jobs that take unequal room.

/// The widest go first, which keeps the narrow ones for the gaps.
void sortForFilling(Steps& steps);

/// The job to start there now, if any fits. One that would otherwise end after the plan, which has `left` to
/// go, is started first, and room is kept for it.
Steps::iterator nextToFill(const World& world, const Batch& batch, DeviceId device, Steps& steps,
                           Seconds left);

/// For a device whose pool has no more to do: a job of another pool's that would end sooner there. That pool
/// is planned to be busy for `left`.
Steps::iterator nextToTakeOver(const World& world, const Batch& batch, DeviceId device, std::size_t pool,
                               Steps& steps, Seconds left);

}  // namespace evenkeel
