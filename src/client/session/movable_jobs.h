#pragma once

#include "client/session/new_batch.h"

namespace evenkeel {

/// Marks the jobs whose command is only a program from `evenkeel cc`, and warns of commands that would defeat
/// --checkpoint-signal.
void findMovableJobs(NewBatch& batch);

}  // namespace evenkeel
