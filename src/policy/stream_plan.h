#pragma once

#include <span>

#include "schedule/policy.h"

namespace evenkeel {

/// Shorter work goes first, but work counts as shorter the longer it has waited, so none starves.
inline Seconds agedTime(Seconds time, Seconds waited) {
  constexpr double kPatience = 4;
  return time / (1 + waited / (kPatience * time + Seconds{1e-9}));
}

/// Places batches of one job each that may use the same devices,
/// for the least sum of their finishing times.
/// `crowding` is how many jobs that have not arrived yet are expected to queue behind each of them.
void placeLoneJobs(Round& round, std::span<const Batch* const> batches, std::span<const Seconds> backlog,
                   double crowding);

}  // namespace evenkeel
