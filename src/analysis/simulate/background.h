#pragma once

#include "analysis/metrics/workload.h"
#include "base/table/table.h"

namespace evenkeel {

/// LOAD.csv: from `start` on, `device` (a name or a kind) has `run_queue` other busy threads.
std::vector<Workload::LoadChange> backgroundFromTable(const Table& table, const std::vector<Device>& devices);

/// When `work` that starts at `start` ends, sharing its slot with the device's background load.
Seconds endUnderLoad(const Workload& workload, std::uint32_t device, Seconds start, Seconds work);

/// The samples that telemetry would send: each change is seen a second later, and then less and less often.
std::vector<Workload::LoadChange> samplesOf(const Workload& workload);

}  // namespace evenkeel
