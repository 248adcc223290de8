#pragma once

#include <vector>

#include "base/domain/device.h"
#include "base/domain/load.h"

namespace evenkeel {

/// Runs four small benchmarks on one core of each kind of CPU, in at most 6 s in all.
/// They are timed in CPU time, so other people's load hardly shows in the result.
std::map<std::string, Speeds> probeKinds(const std::vector<Device>& devices);

}  // namespace evenkeel
