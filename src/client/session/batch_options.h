#pragma once

#include "base/domain/batch_spec.h"
#include "client/grammar/arguments.h"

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

}  // namespace evenkeel
