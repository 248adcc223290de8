#pragma once

#include "engine/scheduler/policy.h"

namespace evenkeel {

/// A running job that would end clearly sooner on another kind.
struct Guest {
  const Attempt* attempt = nullptr;
  Seconds here{};
  /// For each of its batch's pools, with the cost of moving. Infinite where that gains too little.
  std::vector<Seconds> there;
};

std::optional<Guest> asGuest(const World& world, const Attempt& attempt);

/// Moves guests to idle devices that are faster. `rivals` batches still want those devices, and a guest goes
/// ahead only if it gains more than they would lose. Batches in `planned` are left to their plans.
void bringBack(Round& round, const std::set<BatchId>& movable, const std::set<BatchId>& planned,
               std::size_t rivals);

/// Puts slow devices that the plans leave idle to work, on the job that they slow least: one that waits, or
/// one that runs where a waiting job could. Returns the batches whose plans this changes.
std::vector<BatchId> giveHeadStarts(Round& round, const std::set<BatchId>& ready,
                                    const std::set<BatchId>& movable);

}  // namespace evenkeel
