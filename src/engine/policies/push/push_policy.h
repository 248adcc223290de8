#pragma once

#include <deque>
#include <map>

#include "engine/scheduler/policy.h"

namespace evenkeel {

/// A device as a push policy sees it.
struct Commitment {
  DeviceId device;
  int pool = 0;
  std::vector<Seconds> laneEnds;
  Seconds freeIn{};  ///< Until it could start one more job.
  Seconds load{};    ///< The predicted time of all that it has not finished, a slot.
  std::size_t jobs = 0;
};

/// The policies of the papers, which give each job to a device's queue as soon as it arrives.
/// The queues live here, so that to the scheduler a job still belongs to no device until it starts.
class PushPolicy : public Policy {
 public:
  PushPolicy(std::string rule, bool usesPredictions)
      : rule_(std::move(rule)), usesPredictions_(usesPredictions) {}

  void place(Round& round, const std::set<BatchId>& ready) final;
  void batchReady(BatchId batch) final { unsettled_.insert(batch); }
  void batchEnded(BatchId batch) final;
  [[nodiscard]] std::vector<Intention> intentions(const Batch& batch) const final;

 protected:
  /// Gives out those of the batch's waiting jobs. By default in input order, each to the device of choose().
  virtual void distribute(const World& world, const Batch& batch, std::span<const JobNumber> jobs,
                          std::vector<Commitment>& devices);
  /// `times` has the job's time in each pool, and is finite for at least one of the devices.
  virtual std::size_t choose(const World& world, const std::vector<Commitment>& devices,
                             std::span<const Seconds> times) = 0;

  /// Something to tell the user about a new batch.
  [[nodiscard]] virtual std::optional<std::string> caveat(const World& /*world*/,
                                                          const Batch& /*batch*/) const {
    return std::nullopt;
  }

  void push(const Batch& batch, JobNumber job, Seconds time, Commitment& commitment);
  std::vector<Seconds> timesOf(const World& world, const Batch& batch, JobNumber job);

  /// Of the job last passed to timesOf().
  std::vector<Prediction> predictions_;

 private:
  struct Entry {
    JobNumber job = 0;
    Seconds time{};
    Seconds wait{};
  };
  struct Queue {
    std::map<BatchId, std::deque<Entry>> batches;
    Seconds time{};
    std::size_t jobs = 0;
  };
  /// What the batch was like when its jobs were given out.
  struct Stamp {
    std::uint64_t fleetRevision = 0;
    std::uint64_t arrivals = 0;
    std::uint32_t ended = 0;
    bool uncertain = false;
  };

  [[nodiscard]] std::vector<Commitment> commitments(const World& world, const Batch& batch) const;
  void serve(Round& round, DeviceId device, Queue& queue);

  std::string rule_;
  bool usesPredictions_;
  bool metUncertainty_ = false;
  std::vector<Queue> queues_;
  std::map<BatchId, Stamp> distributed_;
  /// The batches that may need their jobs given out.
  std::set<BatchId> unsettled_;
  std::uint64_t fleetRevision_ = 0;
};

}  // namespace evenkeel
