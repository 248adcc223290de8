#pragma once

#include <span>

#include "record/store/log_syncer.h"
#include "record/store/records.h"

namespace evenkeel {

/// Writes the record. Only the coordinator has one.
class Store : public Records {
 public:
  /// Throws an Error, and changes nothing, if the file is damaged or from a newer version.
  explicit Store(const std::string& path);

  enum class Durability {
    WithinASecond,  ///< It survives a crash of any process at once, and a power cut a moment later.
    AtOnce,
  };
  /// The writes below belong inside `work`. Returns false if they were made, but the disk failed to sync
  /// them.
  bool commit(Durability durability, const std::function<void()>& work);

  std::optional<BatchId> batchWithToken(const std::string& token);
  BatchId addBatch(const std::string& token, const BatchRecord& batch, const std::vector<Device>& devices);
  void addJob(JobId id, const JobSpec& job);
  void reviseClues(BatchId id, const std::vector<Clue>& clues);
  void reviseJob(JobId id, const JobSpec& job);
  /// The job becomes `piece`, and `rest` follows it as the batch's last.
  void cutJob(JobId id, const JobSpec& piece, const JobSpec& rest);
  void setJobState(JobId id, JobState state, int failures);
  void cancelQueuedJobs(BatchId batch, std::optional<int> haltStatus);
  void endBatch(BatchId batch, Instant at);
  /// Makes the batch unfinished, with no halt. It does not queue any job.
  void reopenBatch(const BatchRecord& batch);
  /// Queues the failed and cancelled jobs of the batch, or that one job, and returns how many.
  std::size_t requeue(JobId id);

  AttemptId lastAttempt();
  void addAttempt(const AttemptRecord& attempt, const Reason& reason);
  void markCancelling(AttemptId attempt);
  void closeAttempt(AttemptId attempt, const AttemptResult& result);
  void addResult(BatchId batch, AttemptId attempt);

  ExampleId lastExample();
  void addExample(const Example& example);
  void removeExample(ExampleId id);
  /// Of each kind's examples under load, and of the others, only the latest `kept` stay.
  void addDelayExample(const DelayExample& example, bool loaded, std::size_t kept);
  void addAbilityExample(const AbilityExample& example, std::size_t kept);
  void addPaceExample(const PaceExample& example);
  void setMoveState(JobId id, const MoveState& moveState);
  void setSpeeds(const std::string& kind, const Speeds& speeds);
  void addNotice(BatchId batch, const std::string& text);
  /// One with no devices is removed.
  void setMachine(const MachineRecord& machine);
  void noteDevice(const Device& device);
  void setDrained(const std::string& device, bool drained);

  std::vector<BatchId> batchesEndedBefore(Instant time);
  void removeBatch(BatchId batch);
  /// Gives the freed space back. Not inside commit().
  void shrink();

 private:
  LogSyncer syncer_;
};

}  // namespace evenkeel
