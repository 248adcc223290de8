#pragma once

#include "engine/scheduler/job_table.h"

namespace evenkeel {

/// Jobs that move: asking for checkpoints, and what becomes of a job when that works and when it does not.
/// It alone changes a job's MoveState and an attempt's PendingMove.
class Migrations {
 public:
  Migrations(const World& world, JobTable& jobs, ResourceLedger& ledger, effect::List& effects)
      : world_(world), jobs_(jobs), ledger_(ledger), effects_(effects) {}

  /// The job is to run on that device alone, whatever --on says. Throws an Error that says why if it cannot.
  void pin(JobId id, DeviceId device);
  void unpin(Batch& batch, JobNumber job);
  void startMove(Attempt& attempt, PendingMove pendingMove);
  /// Moves attempts off drained devices and ending allocations, and to where they are pinned.
  /// Returns how soon to look again.
  Seconds evacuate(Batch& batch);
  /// The attempt was asked for a checkpoint, and goes on without one.
  void notSaved(Attempt& attempt, const std::string& cause);

  /// Returns where the job goes next, if this is no ordinary ending. `worked` leaves out other people's load.
  std::optional<RequeuedJob> attemptEnded(Attempt& attempt, AttemptResult& result, Seconds worked);
  /// Drops a checkpoint that a job in that state has no more use for.
  void jobSettled(const Attempt& attempt, const AttemptResult& result, JobState state);

 private:
  void cancelMove(Attempt& attempt);
  void changeMoveState(Batch& batch, JobNumber job, const std::function<void(MoveState&)>& change);
  std::optional<RequeuedJob> nextStop(Batch& batch, const Attempt& attempt, AttemptResult& result,
                                      Seconds worked);
  std::optional<RequeuedJob> turnBack(Batch& batch, const Attempt& attempt, const AttemptResult& result);

  const World& world_;
  JobTable& jobs_;
  ResourceLedger& ledger_;
  effect::List& effects_;
};

}  // namespace evenkeel
