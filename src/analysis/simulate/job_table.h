#pragma once

#include "analysis/metrics/workload.h"
#include "base/table/table.h"

namespace evenkeel {

/// JOBS.csv: command, an optional arrival, seconds:KIND for each kind, and optionally watts:KIND,
/// cpus, gpus, memory, name and after.
Workload workloadFromTable(const Table& table, std::vector<Device> devices);

}  // namespace evenkeel
