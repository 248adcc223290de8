#pragma once

#include "faults.h"
#include "record/store/records.h"

namespace evenkeel::faults {

/// What the owner of one batch has asked for and been told.
struct BatchStory {
  std::string name;
  std::vector<Work> jobs;
  BatchSpec spec;
  std::optional<BatchId> id;
  /// The jobs whose cancelling has been acknowledged, and that which is asked for; zero for all.
  std::set<std::uint32_t> cancelled;
  std::set<std::uint32_t> perhapsCancelled;
  /// Likewise, from when a pause is acknowledged until its end is asked for.
  std::set<std::uint32_t> paused;
  Intake intake = Intake::Sealed;
  std::size_t sent = 0;  ///< Of its jobs.
  bool inGraph = false;  ///< Its jobs have edges and outputs.

  int retries = 0;
  std::optional<JobCounts> endedWith;
  /// Between which it was submitted, unless the clock was set meanwhile.
  std::optional<std::pair<Instant, Instant>> dates;
};

/// All that users have been promised, and the checks of it. Each throws a Violation.
class Promises {
 public:
  Promises(Lab& lab, const Faults& faults) : lab_(lab), faults_(faults) {}

  void checkLaunch(const message::Launch& launch) const;
  /// For a batch that its owner has been told has ended.
  void checkBatch(const BatchStory& story) const;
  void checkAll() const;
  /// Whether the retry of another batch may have brought some of it back.
  [[nodiscard]] bool revivable(const BatchStory& story) const {
    return retries > story.retries && (story.inGraph || !story.spec.after.empty());
  }
  /// Counts the batches that are gone now as pruned for good.
  void notePrune();

  std::list<BatchStory> batches;
  std::set<std::string> drained;
  std::optional<std::size_t> runsImported;
  int retries = 0;  ///< Of any batch.
  bool pruneAsked = false;

 private:
  [[nodiscard]] Records openRecords() const;
  void checkEdges(Records& records, const BatchStory& story, const JobRecord& job) const;
  void checkJob(Records& records, const BatchStory& story, const JobRecord& job) const;
  void checkOutput(Records& records, const Work& work, const JobRecord& job) const;
  void checkJoblog(Records& records, const BatchStory& story) const;
  void checkTimes(const BatchStory& story, const BatchRecord& batch) const;

  Lab& lab_;
  const Faults& faults_;
  std::set<BatchId> pruned_;
};

}  // namespace evenkeel::faults
