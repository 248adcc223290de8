#pragma once

#include <functional>
#include <map>

#include "record/store/records.h"

namespace evenkeel {

/// Which jobs are to make which files: those in the record, and those of one list on its way there.
class FileMakers {
 public:
  /// `records` gives null if there are none. `own` is the list's batch, if it has one yet.
  FileMakers(std::function<Records*()> records, BatchId own) : records_(std::move(records)), own_(own) {}

  struct Makers {
    std::vector<JobId> unfinished;  ///< Number 0 stands for many jobs of a batch.
    std::vector<JobId> failed;      ///< Those whose outputs have not been made or replaced since.
  };
  /// For a job with those outputs. All paths are full ones.
  Makers ofInput(const std::string& path, const std::vector<std::string>& ownOutputs);
  /// The unfinished jobs with just that output.
  std::vector<JobId> ofOutput(const std::string& path) { return unfinished({path, false}); }
  /// For the next job of the list. If it changes the file `inPlace`, it stands for the makers before it.
  void add(const std::string& path, JobId job, bool inPlace);
  /// The list is in the record, where jobs and files go on changing.
  void forget();

 private:
  /// A path, or with `true` all below it.
  using Scope = std::pair<std::string, bool>;

  struct Recorded {
    std::vector<JobId> unfinished;
    std::vector<std::pair<std::string, JobId>> failed;  ///< With the path.
  };

  Recorded& recorded(const Scope& scope);
  std::vector<JobId> unfinished(const Scope& scope);
  static std::vector<std::pair<std::string, JobId>> failedIn(Records& records, const Scope& scope);

  std::function<Records*()> records_;
  BatchId own_;  ///< The least number that the list's batch can have.
  std::map<std::string, std::vector<JobId>> listed_;
  std::map<Scope, Recorded> recorded_;
};

}  // namespace evenkeel
