#pragma once

#include "server/shared_folders.h"
#include "server/tethers.h"

namespace evenkeel {

/// Hands the scheduler the batches that the record holds: new ones, those of before a restart, those that are
/// retried, and those whose turn has come.
class Admission {
 public:
  Admission(const Context& context, Scheduler& scheduler, Journal& journal, Recorder& recorder,
            JoblogWriter& joblogs, SharedFolders& folders, Tethers& tethers)
      : context_(context),
        scheduler_(scheduler),
        journal_(journal),
        recorder_(recorder),
        joblogs_(joblogs),
        folders_(folders),
        tethers_(tethers) {}

  void admit(const BatchRecord& batch, JobList jobs);
  /// `spec` is that of the jobs' part, if it is a new one.
  void append(BatchId id, JobList jobs, const std::optional<BatchSpec>& spec);
  /// Gives an unfinished batch back the failed and cancelled jobs that it has forgotten; with number 0, all.
  void recall(JobId id);
  /// At the start, once the devices are known.
  void restoreAll();
  /// For a batch that had ended. Meanwhile it is in the record but not in the scheduler.
  void restore(BatchId id, const Loop::Action& done);
  [[nodiscard]] bool restoring() const { return restoring_; }
  /// Looks again at its jobs' files, which earlier batches may have made, and then lets it start.
  void unblock(BatchId id);

 private:
  struct Loading {
    BatchId id;
    std::optional<BatchRecord> batch;
    Submission submission;
    std::vector<OpenAttempt> openAttempts;
  };
  struct Revision;

  bool hasFailed(BatchId id);
  void abandon(BatchId id, const std::string& cause);
  bool restoreSome(Loading& loading);
  void take(JobRecord& job, Loading& loading) const;
  void submit(const BatchRecord& batch, Submission submission, std::span<const OpenAttempt> openAttempts);
  bool copySome(const std::shared_ptr<Revision>& revision);
  bool reviseSome(Revision& revision);

  const Context& context_;
  Scheduler& scheduler_;
  Journal& journal_;
  Recorder& recorder_;
  JoblogWriter& joblogs_;
  SharedFolders& folders_;
  Tethers& tethers_;
  bool restoring_ = false;
};

}  // namespace evenkeel
