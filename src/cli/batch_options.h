#pragma once

#include <optional>

#include "cli/arguments.h"
#include "cli/client.h"
#include "domain/batch_spec.h"
#include "domain/job.h"

/// The options that `run` and `submit` share, and what they turn into.
namespace evenkeel {

/// Those that say where a job can run, which `predict` takes too.
std::vector<Option> needsOptions();
/// Those that say what to aim for, which `simulate` takes too.
std::vector<Option> goalOptions();
std::vector<Option> batchOptions();

Needs readNeeds(const Arguments& arguments);
void readGoal(const Arguments& arguments, BatchSpec& spec);

BatchSpec readSpec(const Arguments& arguments);

struct NewBatch {
  BatchSpec spec;
  std::vector<JobSpec> jobs;
  bool appendsToJoblog = false;
  /// Set instead of spec.joblog for "-", a pipe or a terminal, which only this process can reach.
  std::optional<std::string> streamedJoblog;
};

/// Reads the input and expands it. It changes nothing.
NewBatch readBatch(const Arguments& arguments);
int printDryRun(const NewBatch& batch);
BatchId submitBatch(Client& client, NewBatch batch);
/// Submits it and prints its output, as `run` does. Returns the exit status.
int runBatch(NewBatch batch, bool barAsked);

}  // namespace evenkeel
