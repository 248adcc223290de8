#pragma once

#include "engine/scheduler/world.h"

namespace evenkeel {

/// Throws std::logic_error, naming what does not hold. Tests call it after every step, and so do builds with
/// EVENKEEL_CHECKED. A device that has shrunk may hold more than it has.
void checkInvariants(const World& world, bool devicesMayHaveShrunk = false);

}  // namespace evenkeel
