#pragma once

#include "engine/scheduler/policy.h"

namespace evenkeel {

/// The next job takes the first device with room, as under GNU parallel and xargs.
std::unique_ptr<Policy> makeFirstFree();

}  // namespace evenkeel
