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

/// With the defaults from GNU parallel's variable and files. It tells of those that it leaves out.
Arguments withParallelSettings(Arguments arguments);

/// Those that `set` and `retry` take.
std::vector<Option> amendingOptions();

/// The values of the options that state amounts, as pairs of name and value.
using StatedAmounts = std::vector<std::pair<std::string, std::string>>;
/// Those of the options that have replacement strings.
StatedAmounts amountsPerJob(const Arguments& arguments);
/// An empty value states nothing.
Amounts parseAmounts(const StatedAmounts& stated);
Amendment readAmendment(const Arguments& arguments);
/// --after and --after-any.
std::vector<Edge> readEdges(const Arguments& arguments);
Needs readNeeds(const Arguments& arguments);
void readGoal(const Arguments& arguments, BatchSpec& spec);

/// With `perJob`, amounts may have replacement strings.
BatchSpec readSpec(const Arguments& arguments, bool perJob = false);
/// For --to: the spec of jobs that join a batch which has that one.
BatchSpec readSpecWithin(BatchSpec spec, const Arguments& arguments);

}  // namespace evenkeel
