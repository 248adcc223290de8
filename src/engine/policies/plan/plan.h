#pragma once

#include "engine/scheduler/policy.h"

namespace evenkeel {

/// The default policy. It aims at the least sum of the batches' finishing times: batches take turns
/// shortest first, and each is packed to end as early as it can. docs/planning.md has the method.
std::unique_ptr<Policy> makePlan();

}  // namespace evenkeel
