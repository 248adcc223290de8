#pragma once

#include <optional>
#include <string>

#include "client/session/batch_printer.h"

namespace evenkeel {

struct FollowOptions {
  std::optional<PrintOptions> output;
  bool showsProgress = false;
  bool showsSummary = false;

  /// Is called whenever all that has ended has been printed.
  std::function<void(const JobCounts&)> onProgress;
};

/// Stays with a batch until it ends, and returns its exit status. It reads results from the record
/// at its own pace, so a slow reader holds up nothing. A caught signal or a closed pipe cancels the batch
/// and ends this process.
int followBatch(Client& client, BatchId batch, const FollowOptions& options);

}  // namespace evenkeel
