#pragma once

#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "base/domain/booking.h"
#include "engine/scheduler/effects.h"
#include "engine/scheduler/forecast.h"
#include "engine/scheduler/policy.h"

namespace evenkeel {

/// A new batch, or one that is being restored with its jobs in any state but Running.
struct Submission {
  BatchId id;
  BatchSpec spec;
  Instant submitted;
  std::vector<Job> jobs;
  std::optional<int> haltStatus;
  std::map<JobNumber, MoveState> moveStates;
};

/// An attempt that was started before a restart, and may still be running.
struct OpenAttempt {
  AttemptId id;
  JobId job;
  std::vector<std::string> devices;
  std::string kind;
  int variant = 0;
  int slotNumber = 1;
  Instant started;
  bool cancelled = false;
};

/// The one owner of job state. Time and events go in, and effects come out; it has no clock and does
/// no I/O. Events only update the state: jobs start in dispatch().
class Scheduler {
 public:
  Scheduler(Predictor& predictor, PolicyFactory makePolicy)
      : world_(predictor), makePolicy_(std::move(makePolicy)) {}

  void advanceTo(Instant now) { world_.now = std::max(world_.now, now); }
  void continueAfter(AttemptId last) { lastAttempt_ = std::max(lastAttempt_, last); }
  void continueAfter(ExampleId last) { lastExample_ = std::max(lastExample_, last); }
  ExampleId newExampleId() { return {++lastExample_.value}; }

  void setInventory(const Inventory& inventory, const std::string& machine = "");
  bool isOnline(const std::string& machine) { return world_.fleet.machine(machine).online; }
  void changeMachine(const std::string& name, const std::function<void(Machine&)>& change);
  /// Returns whether it changes enough to matter to a plan.
  bool observeLoad(DeviceId id, Load load);
  /// For what was learned before a restart.
  void recall(const DelayExample& example) { world_.delays.learn(example); }
  void recall(const AbilityExample& example);
  void recall(const PaceExample& example) { world_.paces.learn(example); }
  void assumeFlops(const std::string& kind, double flops) { world_.flops[kind] = flops; }
  /// Resuming also ends a device's being set aside.
  void setDrained(DeviceId device, bool drained);

  /// Throws an Error that says why if such a batch could never run.
  void check(const BatchSpec& spec) const;
  /// Batches in `after` that the scheduler does not hold count as having succeeded.
  void submit(Submission submission, std::span<const OpenAttempt> openAttempts = {});
  /// Lets the host inspect the commands of a released batch again.
  void reviseJobs(BatchId batch, const std::function<void(BatchSpec&, std::span<JobSpec* const>)>& revise);

  /// A repeated or unknown report is ignored.
  void attemptEnded(AttemptId id, AttemptResult result);
  void observePace(AttemptId id, const Pace& pace);
  /// The attempt was asked for a checkpoint, and goes on without one.
  void notSaved(AttemptId id, const std::string& cause);
  /// The job is to run on that device alone, whatever --on says. Throws an Error that says why if it cannot.
  void pin(JobId id, DeviceId device);
  void cancel(BatchId id);
  void cancel(JobId id);
  /// For a batch that comes after one which had failed before it was submitted.
  void cancelAfterFailure(BatchId id, BatchId failed);
  /// Queues failed and cancelled jobs again; with number 0, all those of the batch.
  std::size_t retry(JobId id);

  void startOnlyNested(bool only) { world_.onlyNested = only; }
  void dispatch();
  /// When dispatch() should next be called if nothing happens.
  [[nodiscard]] std::optional<Instant> wakeTime() const { return wakeTime_; }
  std::vector<effect::Any> takeEffects() { return std::exchange(effects_, {}); }

  [[nodiscard]] const World& world() const { return world_; }
  [[nodiscard]] Forecast forecast(BatchId id) const;
  /// The running jobs, and the first of those that wait.
  [[nodiscard]] std::vector<Booking> agenda() const;
  /// What keeps the batch's queued jobs from starting, if it is more than that devices are busy.
  [[nodiscard]] std::optional<std::string> obstacle(BatchId id) const;

 private:
  class Dispatch;
  /// Highest priority first.
  using Rank = std::pair<int, BatchId>;
  /// The batches of one priority that name one policy.
  struct Tier {
    std::unique_ptr<Policy> policy;
    std::set<BatchId> ready;
    std::set<BatchId> movable;
    std::size_t members = 0;
  };
  using TierKey = std::pair<int, std::string>;

  static TierKey tierOf(const Batch& batch) { return {-batch.spec.priority, batch.spec.policy}; }
  void refreshEligibility();
  void regroup();
  void claim(const Eligibility& eligibility, int batches);
  /// By priority, and then by the oldest batch that waits.
  [[nodiscard]] std::vector<const TierKey*> tiersInTurn() const;
  std::shared_ptr<const Eligibility> eligibility(const Needs& needs);
  void survey(const Batch& batch);
  void reindex(const Batch& batch);

  void setState(Batch& batch, JobNumber job, JobState state);
  void enqueue(Batch& batch, JobNumber job);
  void leaveQueue(Batch& batch, JobNumber job);
  Attempt& occupy(Batch& batch, Attempt attempt);
  void vacate(Batch& batch, const Attempt& attempt);
  void stop(Attempt& attempt, Outcome outcome);

  JobState settle(Batch& batch, const Attempt& attempt, const AttemptResult& result);
  void learnFrom(const Batch& batch, const Attempt& attempt, const AttemptResult& result);
  [[nodiscard]] Seconds idleTimeOf(const Attempt& attempt, const AttemptResult& result) const;
  void learnDelay(const Attempt& attempt, const AttemptResult& result);
  static Watts meteredPower(const Attempt& attempt);

  // In scheduler_moves.cpp.
  void startMove(Attempt& attempt, PendingMove pendingMove);
  void cancelMove(Attempt& attempt);
  /// Moves attempts off drained devices and ending allocations, and to where they are pinned.
  /// Returns how soon to look again.
  Seconds evacuate(const Batch& batch);
  void changeMoveState(Batch& batch, JobNumber job, const std::function<void(MoveState&)>& change);
  /// Returns where the job goes next, if this is no ordinary ending.
  std::optional<RequeuedJob> travel(Batch& batch, const Attempt& attempt, AttemptResult& result);
  std::optional<RequeuedJob> turnBack(Batch& batch, const Attempt& attempt, const AttemptResult& result);
  void learnFromSegments(const Batch& batch, const Attempt& attempt, const AttemptResult& result);

  void blame(BatchId batch, DeviceId device);
  void haltIfDue(Batch& batch, JobId job, int jobStatus);
  void cancelQueue(Batch& batch);
  void abandon(Batch& batch, BatchId failed);
  void endIfComplete(BatchId id);

  World world_;
  PolicyFactory makePolicy_;
  std::map<TierKey, Tier> tiers_;
  /// Batches with queued jobs that need a reservation, that have requeued jobs, and that may restart jobs.
  std::set<Rank> wide_;
  std::set<Rank> returning_;
  std::set<BatchId> restartable_;
  std::multimap<BatchId, BatchId> dependents_;
  std::vector<std::pair<Needs, std::shared_ptr<const Eligibility>>> eligibilities_;
  std::vector<effect::Any> effects_;
  AttemptId lastAttempt_;
  ExampleId lastExample_;
  std::optional<Instant> wakeTime_;
};

}  // namespace evenkeel
