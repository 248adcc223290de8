#pragma once

#include "engine/scheduler/policy.h"

namespace evenkeel {

/// Heterogeneous Earliest Finish Time: by upward rank, each job takes the earliest time at which it ends
/// first.
std::unique_ptr<Policy> makeHeft();

}  // namespace evenkeel
