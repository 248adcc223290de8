#pragma once

#include "engine/scheduler/policy.h"

namespace evenkeel {

/// Starts the job on the free device where it would end first, unless it would clearly end sooner by
/// waiting for a busy one. `rivals` other jobs want those devices too. Returns whether it started.
bool startWhereItEndsFirst(Round& round, const Batch& batch, JobNumber job, std::size_t rivals,
                           const std::string& rule);

/// The same for each of its waiting jobs, for as long as they start.
void placeInOrder(Round& round, const Batch& batch);

}  // namespace evenkeel
