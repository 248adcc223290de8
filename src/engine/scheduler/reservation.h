#pragma once

#include "engine/scheduler/world.h"

namespace evenkeel {

/// Chooses, among those not reserved yet, the devices on which the batch's next job would end soonest.
std::optional<Reservation> reserveFor(const World& world, const Batch& batch);

}  // namespace evenkeel
