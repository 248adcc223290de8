#pragma once

#include <set>

#include "engine/policies/plan/packing.h"
#include "engine/scheduler/world.h"

namespace evenkeel {

/// The numbers that one plan is made from: a batch's first waiting jobs, their times, and its lanes.
struct Draft {
  /// `backlog` is how long each pool is taken by batches that come first.
  Draft(const World& world, const Batch& batch, std::size_t window, const std::vector<Seconds>& backlog);

  /// Makes energy the aim. Returns false if some device's power is not known.
  bool addEnergy(const World& world, const Batch& batch);

  [[nodiscard]] const Prediction& of(std::size_t job, std::size_t pool) const {
    return predictions[job * packing.pools + pool];
  }
  /// The share of a plan's length to keep in hand against its errors.
  [[nodiscard]] double margin() const;

  std::vector<JobNumber> jobs;
  std::map<JobNumber, const Attempt*> guests;  ///< Those of the jobs that are running, and would be moved.
  std::set<std::uint64_t> programsRunning;
  std::vector<Prediction> predictions;
  Packing packing;
  /// Means over the predictions.
  double spread = 0;
  double doubt = 0;
  bool anyBarred = false;  ///< Some job cannot use some lane.
  /// Laid out as the predictions, if the jobs take unequal room. A pool is then one lane, and a job's seconds
  /// are its time by its share of that pool.
  std::vector<Footprint> footprints;

 private:
  void heedOverruns(const World& world, const Batch& batch);
  void addGuests(const World& world, const Batch& batch);
  void addLanes(const World& world, const Batch& batch, const std::vector<Seconds>& backlog, bool spreading);
  void dropJobsWithNoLane();
  void mergeLanes(const World& world, const Batch& batch);
  void barOverlongJobs(const std::vector<double>& firstFree);
  void handicapSlowLanes();
  void chargeForBets();
};

}  // namespace evenkeel
