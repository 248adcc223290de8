#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/domain/job.h"
#include "client/grammar/command_template.h"
#include "client/grammar/sources.h"

namespace evenkeel {

struct JobListOptions {
  InputOptions input;
  std::optional<int> recordsPerJob;  ///< -N
  bool quoteWords = false;
  bool tagged = false;
  std::vector<std::string> variants;  ///< Their commands.
  /// Values of options that may have replacement strings, and what to do with each job's own.
  std::vector<std::string> patterns;
  std::function<void(JobSpec&, std::span<const std::string>)> takeValues;
  std::function<void(std::string_view)> warn;
  bool once = false;  ///< The words are one job's command, as they stand.
  std::uint32_t firstSequence = 1;
};

/// Turns "COMMAND... ::: ARG..." into jobs as GNU parallel does. Limits are checked before expanding.
class JobExpander {
 public:
  JobExpander(const std::vector<std::string>& words, JobListOptions options);

  /// Whether first() is not all.
  [[nodiscard]] bool streams() const { return sources_ && sources_->streams(); }
  [[nodiscard]] bool ended() const { return !sources_ || sources_->ended(); }
  [[nodiscard]] std::vector<std::string> argumentNames() const {
    return sources_ ? sources_->names() : std::vector<std::string>{};
  }

  /// Throws an Error if any of them is wrong. Of a stream, it takes about `most`.
  std::vector<JobSpec> first(std::size_t most = kAnySize);
  /// The next jobs of a stream, after waiting up to `patience` for one.
  std::vector<JobSpec> next(std::size_t most, Seconds patience, const BadInput& bad);

 private:
  std::vector<JobSpec> expand(const BadInput& bad);
  std::optional<JobSpec> jobOf(const std::vector<std::string>& arguments, std::uint32_t sequence) const;

  JobListOptions options_;
  std::vector<std::string> commandWords_;
  std::optional<Sources> sources_;
  std::optional<CommandTemplate> command_;
  std::vector<CommandTemplate> variants_;
  std::vector<CommandTemplate> patterns_;
  /// Of the job that -N has yet to fill.
  std::vector<std::string> arguments_;
  std::size_t records_ = 0;
  std::uint32_t sequence_;
};

}  // namespace evenkeel
