#pragma once

#include "engine/scheduler/policy.h"

namespace evenkeel {

/// Roughly how long the batch's waiting jobs would take with all its devices to themselves.
Seconds queueTime(const World& world, const Batch& batch);

/// For each of the batch's pools, how long the waiting jobs of the batches `ahead` will keep it busy.
std::vector<Seconds> backlogAhead(const World& world, const Batch& batch, std::span<const BatchId> ahead);

struct Forecast {
  Seconds remaining{};
  bool guess = false;  ///< No run of such jobs has ended yet.
};

/// When the batch will end: its waiting jobs are laid out after what runs now and what is `ahead`.
Forecast forecastOf(const World& world, const Batch& batch, std::span<const BatchId> ahead,
                    std::vector<Intention> intentions);

}  // namespace evenkeel
