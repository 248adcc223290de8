#pragma once

#include <optional>

#include "analysis/metrics/workload.h"
#include "client/session/client.h"

namespace evenkeel {

/// The devices that the batch had at first, and any that joined later.
std::vector<Device> devicesUsed(Records& records, BatchId id);

/// A finished batch from the record, as a workload. A job's time is measured on the kind where it
/// succeeded, and predicted on the others.
struct PastBatch {
  /// With `devices`, the workload is for those, and holds only the jobs that succeeded.
  PastBatch(Client& client, BatchId id, std::optional<std::vector<Device>> devices,
            const std::vector<std::string>& on = {});

  BatchSpec spec;
  Workload workload;
  /// Empty if other devices were given.
  Schedule asItRan;
  /// Which times are predicted, and from what.
  std::vector<std::string> notes;
};

}  // namespace evenkeel
