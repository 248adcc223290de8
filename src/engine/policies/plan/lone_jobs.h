#pragma once

#include <span>

#include "engine/scheduler/policy.h"

namespace evenkeel {

/// Places batches of one job each that may use the same devices,
/// for the least sum of their finishing times.
/// `crowding` is, for each pool, how many other jobs are expected to be held up by one that runs there.
void placeLoneJobs(Round& round, std::span<const Batch* const> batches, std::span<const Seconds> backlog,
                   std::span<const double> crowding);

}  // namespace evenkeel
