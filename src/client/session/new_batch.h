#pragma once

#include <optional>
#include <set>

#include "base/domain/batch_spec.h"
#include "base/domain/job.h"
#include "client/session/batch_printer.h"

namespace evenkeel {

struct NewBatch {
  BatchSpec spec;
  std::vector<JobSpec> jobs;
  bool appendsToJoblog = false;
  /// The outputs that were written with a slash at their end.
  std::set<std::string> outputFolders;
  /// Set instead of spec.joblog for "-", a pipe or a terminal, which only this process can reach.
  std::optional<std::string> streamedJoblog;
  Intake intake = Intake::Sealed;
  std::optional<BatchId> to;  ///< The batch that these jobs join.
};

class BatchReader;

/// With no token, it makes one up.
message::Accepted submitBatch(Client& client, NewBatch batch, std::string token = {});
/// Submits it and prints its number.
int detachBatch(NewBatch batch, bool json);

struct RunOptions {
  bool barAsked = false;
  PrintOptions output;
  BatchReader* rest = nullptr;  ///< It has the later jobs of a batch that is Fed.
  std::function<void(BatchId)> onSubmitted;
  /// Is called now and then.
  std::function<void(Client&, BatchId)> onProgress;
};

/// Submits it and prints its output, as `run` does. Returns the exit status.
int runBatch(NewBatch batch, const RunOptions& run);

}  // namespace evenkeel
