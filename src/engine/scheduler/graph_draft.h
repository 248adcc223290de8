#pragma once

#include <functional>
#include <unordered_map>

#include "engine/scheduler/timetable.h"
#include "engine/scheduler/world.h"

namespace evenkeel {

/// Predictions for the jobs of a graph. They are kept from one draft to the next, as far as they still hold.
class GraphTimes {
 public:
  /// Call it before each draft. In a `large` graph, a job that is not ready yet shares the prediction of one
  /// like it.
  void begin(bool large);
  /// One for each of the batch's pools.
  const std::vector<Prediction>& of(const World& world, const Batch& batch, JobNumber job);
  /// Returns how many of that program it has been told of.
  std::uint64_t noteRun(Key program) { return ++runs_[program]; }
  /// What the predictions since begin() have cost, in steps.
  [[nodiscard]] double steps() const { return steps_; }

 private:
  struct Entry {
    std::vector<Prediction> answers;
    std::shared_ptr<const Eligibility> eligibility;
    std::uint64_t revision = 0;
    std::uint64_t runs = 0;
    std::uint64_t draft = 0;
    bool blocked = false;
  };

  std::unordered_map<Key, Entry> entries_;
  std::unordered_map<Key, std::uint64_t> runs_;  ///< By program.
  std::uint64_t drafts_ = 0;
  double steps_ = 0;
  bool large_ = false;
};

/// The unfinished jobs of some batches that edges join, as a Network.
///
/// A batch has a node for its start, with number 0, one for each job, and one for its end. If no edge is to
/// or from its jobs, it has only its end, which then stands for all its work.
struct GraphDraft {
  static constexpr JobNumber kEnd = ~JobNumber{0};

  struct Options {
    /// Whether the jobs of a batch take lanes. Those of the others take only time.
    std::function<bool(const Batch&)> places;
    /// How long each of its pools is taken by batches that come first.
    std::function<std::vector<Seconds>(const Batch&)> backlog;
    bool skipsStalled = false;  ///< To leave out what waits for a person, as behind a pause.
    bool detailsAll =
        false;  ///< A batch that has started has a node for each job, even if no edge touches it.
  };

  GraphDraft(const World& world, const std::set<BatchId>& batches, GraphTimes& times, const Options& options);

  [[nodiscard]] std::optional<Network::Node> find(JobId id) const;

  std::vector<JobId> ids;  ///< By node.
  Network network;
  std::vector<std::vector<DeviceId>> columns;
  /// The share of the jobs that it holds. Of a vast graph, those are the first of each batch.
  double share = 1;
  bool exact = true;
  bool guess = false;  ///< No job like some of these has ended yet.
};

/// What the job would take on that device, given the predictions for its batch's pools.
Network::Cost costOn(const World& world, const Batch& batch, DeviceId device,
                     std::span<const Prediction> answers);

}  // namespace evenkeel
