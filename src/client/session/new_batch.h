#pragma once

#include <optional>
#include <set>

#include "base/domain/batch_spec.h"
#include "base/domain/job.h"
#include "client/grammar/arguments.h"
#include "client/session/client.h"

namespace evenkeel {

struct NewBatch {
  BatchSpec spec;
  std::vector<JobSpec> jobs;
  bool appendsToJoblog = false;
  /// The outputs that were written with a slash at their end.
  std::set<std::string> outputFolders;
  /// Set instead of spec.joblog for "-", a pipe or a terminal, which only this process can reach.
  std::optional<std::string> streamedJoblog;
};

/// Reads the input and expands it. It changes nothing.
NewBatch readBatch(const Arguments& arguments);
int printDryRun(const NewBatch& batch, bool json);
BatchId submitBatch(Client& client, NewBatch batch);
/// Submits it and prints its number.
int detachBatch(NewBatch batch, bool json);
/// Submits it and prints its output, as `run` does. Returns the exit status.
int runBatch(NewBatch batch, bool barAsked);

}  // namespace evenkeel
