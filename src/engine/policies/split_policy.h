#pragma once

#include "engine/scheduler/policy.h"

namespace evenkeel {

/// The policy of `evenkeel split`: it cuts a piece off the batch's range for each device that comes free.
std::unique_ptr<Policy> makeSplitPolicy();

}  // namespace evenkeel
