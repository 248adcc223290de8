#pragma once

#include "client/grammar/arguments.h"
#include "client/session/new_batch.h"

namespace evenkeel {

/// Points out likely mistakes in a batch that is valid, and that GNU parallel would run in silence.
void warnOfLikelyMistakes(const Arguments& arguments, const NewBatch& batch, bool noInput);

}  // namespace evenkeel
