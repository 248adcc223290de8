#pragma once

#include <vector>

#include "domain/load.h"

namespace evenkeel {

/// Runs four small benchmarks on one of these CPUs (any, if empty), in about `budget`.
/// They are timed in CPU time, so other people's load hardly shows in the result.
Speeds probeCore(const std::vector<int>& cpus, Seconds budget);

}  // namespace evenkeel
