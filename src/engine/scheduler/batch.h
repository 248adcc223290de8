#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "base/domain/batch_spec.h"
#include "base/domain/job.h"
#include "base/domain/move_state.h"
#include "engine/scheduler/eligibility.h"

namespace evenkeel {

/// A job's place in its batch, from 1. Zero is no job.
using JobNumber = std::uint32_t;

struct Job {
  JobSpec spec;
  JobState state = JobState::Queued;
  std::uint16_t failures = 0;
  std::uint8_t restarts = 0;
  std::optional<DeviceId> lastFailedOn;  ///< Outlasts the job's failing for good, for a later `retry`.
};

/// Queued jobs in input order, as a linked list: any of a million can leave in constant time.
class WaitingList {
 public:
  void resize(std::size_t jobs) { links_.resize(jobs + 1); }
  void append(JobNumber job);
  void remove(JobNumber job);

  [[nodiscard]] bool contains(JobNumber job) const { return links_[job].previous != 0 || first() == job; }
  [[nodiscard]] JobNumber first() const { return links_[0].next; }
  [[nodiscard]] JobNumber after(JobNumber job) const { return links_[job].next; }
  [[nodiscard]] std::vector<JobNumber> firstFew(std::size_t most) const;
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  /// How many jobs have ever joined, which tells a policy that there are new ones.
  [[nodiscard]] std::uint64_t arrivals() const { return arrivals_; }

 private:
  struct Link {
    JobNumber previous = 0;
    JobNumber next = 0;
  };

  std::vector<Link> links_{1};
  std::size_t size_ = 0;
  std::uint64_t arrivals_ = 0;
};

/// A queued job that has special wishes about where it runs. The scheduler places these itself.
struct RequeuedJob {
  JobNumber job = 0;
  std::optional<DeviceId> restartOn;
  const char* rule = "";  ///< Why there.
};

struct Batch {
  BatchId id;
  BatchSpec spec;
  Instant submitted;
  std::vector<Job> jobs;
  JobCounts counts;
  WaitingList waiting;
  std::deque<RequeuedJob> requeued;
  std::map<JobNumber, std::vector<DeviceId>> failedOn;
  std::set<AttemptId> attempts;
  std::map<JobNumber, MoveState> moveStates;
  std::map<DeviceId, int> overbookedSlots;
  /// What a staged job costs there besides its run and its inputs' bytes: connecting, and sending outputs.
  std::map<MachineId, Seconds> stagingTimes;
  std::vector<bool> slotNumbers;  ///< Which values of {%} are taken.
  std::shared_ptr<const Eligibility> eligibility;
  bool held = false;  ///< Until the batches that it comes after have ended, and it is released.
  std::set<std::string> warnedOf;
  /// Where any of its jobs has ended so.
  std::set<DeviceId> devicesWithSuccess;
  std::set<DeviceId> devicesWithFailure;
  bool anyMovable = false;
  std::optional<int> haltStatus;

  Job& job(JobNumber number) { return jobs.at(number - 1); }
  [[nodiscard]] const Job& job(JobNumber number) const { return jobs.at(number - 1); }
  [[nodiscard]] const std::vector<Pool>& pools() const { return eligibility->pools; }
  /// The command as the learner knows it. `scratch` holds it if it has to be made.
  [[nodiscard]] const Command& learnedCommand(JobNumber number, int variant, Command& scratch) const;
  [[nodiscard]] bool movable(JobNumber number) const {
    return spec.checkpointSignal != 0 || job(number).spec.portable;
  }
  /// Empty for most jobs.
  [[nodiscard]] const MoveState& moveState(JobNumber number) const;
  /// The lesser goes first.
  [[nodiscard]] std::pair<int, BatchId> rank() const { return {-spec.priority, id}; }
  /// It must have a queued job.
  [[nodiscard]] JobNumber nextJob() const {
    return requeued.empty() ? waiting.first() : requeued.front().job;
  }
  /// Whether a policy has anything to place.
  [[nodiscard]] bool ready() const { return !held && !waiting.empty(); }
};

/// The exit status with which --halt now stops the batch, given the status of the job that just ended.
std::optional<int> haltStatus(const HaltRule& rule, const JobCounts& counts, int jobStatus);

}  // namespace evenkeel
