#pragma once

#include <string>

#include "record/store/records.h"

namespace evenkeel {

/// A few lines on a finished batch: its time, each kind's share, the predictions, and any failures.
std::string batchSummary(Records& records, BatchId id);

}  // namespace evenkeel
