#pragma once

#include <functional>

#include "engine/scheduler/world.h"

namespace evenkeel {

/// Keeps count of what each job and batch still waits for. It changes no job's state.
class JobGraph {
 public:
  /// Whether a job or batch that the world has forgotten did not succeed.
  using Archive = std::function<bool(JobId)>;

  explicit JobGraph(Jobs& jobs) : own_(jobs) {}

  void consult(Archive archive) { archive_ = std::move(archive); }
  /// Blocks that job, or with number 0 the batch, by those of the edges that are open. If one of them needs a
  /// success that did not come, it returns that one's earlier end instead.
  std::optional<JobId> link(Batch& batch, JobNumber job, std::span<const Edge> edges);

  struct Consequences {
    std::vector<JobId> unblocked;
    std::vector<JobId> doomed;
  };
  /// For a job or batch that has ended.
  Consequences close(JobId earlier, bool succeeded);
  void forget(const Batch& ended);

 private:
  [[nodiscard]] bool unfinished(JobId id) const;
  [[nodiscard]] bool failed(JobId ended) const;

  Jobs& own_;
  Archive archive_ = [](JobId) { return false; };
};

/// The unfinished batches that edges join to those, directly or not, and those themselves.
std::set<BatchId> joinedTo(const Jobs& jobs, std::set<BatchId> batches);
/// The first of the edges of that job, or with number 0 of the batch, that is open.
std::optional<JobId> firstAwaited(const Jobs& jobs, const Batch& batch, JobNumber job);

}  // namespace evenkeel
