#pragma once

#include "engine/scheduler/forecast.h"

namespace evenkeel {

/// When a batch that is in a graph will end, and what decides that.
struct GraphOutlook {
  Forecast forecast;
  std::vector<JobId> criticalPath;  ///< Number 0 stands for all of a batch.
};

/// Lays out whole graphs for their batches' forecasts. A large one's is kept for a while, as it is costly.
class GraphOutlooks {
 public:
  GraphOutlook of(const World& world, const Batch& batch, std::span<const BatchId> ahead);
  void forget(BatchId ended) { latest_.erase(ended); }

 private:
  struct Layout;

  std::map<BatchId, std::shared_ptr<const Layout>> latest_;
};

}  // namespace evenkeel
