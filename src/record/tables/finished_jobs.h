#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "record/tables/joblog.h"

namespace evenkeel {

/// The jobs that a log shows as finished; with `rerunFailed`, only as succeeded.
class FinishedJobs {
 public:
  FinishedJobs(std::vector<JoblogEntry> log, bool rerunFailed);

  /// Whether the job is one of them. Each counts once, as a list may hold the same command several times.
  /// `anyNumber` is the job with kAnySequence for {#}, if it has that. Throws an Error if its block is not
  /// the one that was logged.
  bool take(const JobSpec& job, const JobSpec* anyNumber);
  /// That number, or a new one if it is taken: files that are named by {#} must not be written over.
  std::uint32_t freeSequence(std::uint32_t wanted);

 private:
  /// Rows by their command, with kAnySequence in each choice of so many places that have the row's number.
  using Index = std::unordered_map<std::string, std::vector<std::size_t>>;

  Index& indexFor(std::size_t places);
  bool takeCommand(const std::string& command);

  std::vector<JoblogEntry> rows_;
  std::vector<bool> taken_;
  std::map<std::size_t, Index> indexes_;
  std::map<std::uint32_t, Bytes> sequences_;  ///< With the size of the job's block.
};

}  // namespace evenkeel
