#pragma once

#include "engine/scheduler/policy.h"

namespace evenkeel {

/// Heerekar's Lowest-Slowdown-offloaded-First.
std::unique_ptr<Policy> makeLsf();

}  // namespace evenkeel
