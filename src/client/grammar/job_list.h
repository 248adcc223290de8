#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/domain/job.h"
#include "client/grammar/sources.h"

namespace evenkeel {

struct JobListOptions {
  InputOptions input;
  std::optional<int> recordsPerJob;  ///< -N
  bool quoteWords = false;
  bool tagged = false;
  std::vector<std::string> variants;  ///< Their commands.
  /// Paths with replacement strings, and what to do with each job's own.
  std::vector<std::string> paths;
  std::function<void(JobSpec&, const std::vector<std::string>&)> takePaths;
  std::function<void(std::string_view)> warn;
};

/// Turns "COMMAND... ::: ARG..." into jobs as GNU parallel does. Limits are checked before expanding.
std::vector<JobSpec> expandJobs(const std::vector<std::string>& words, const JobListOptions& options);

}  // namespace evenkeel
