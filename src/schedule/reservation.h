#pragma once

#include "schedule/board.h"

namespace evenkeel {

/// Chooses, among those not reserved yet, the devices on which the batch's next job would end soonest.
std::optional<Reservation> reserveFor(const Board& board, const Batch& batch);

}  // namespace evenkeel
