#pragma once

#include "engine/policies/plan/effort.h"
#include "engine/policies/plan/graph_search.h"
#include "engine/policies/plan/ready_jobs.h"
#include "engine/scheduler/graph_draft.h"

namespace evenkeel {

/// The plan for some batches that edges join. While things go as planned, a job starts at its time and no
/// sooner. Once they have not, it plans again if it can afford to; until then, no device is left idle for a
/// job that is not ready.
class GraphPlan {
 public:
  enum class Method { Search, Heft };
  using Backlog = std::function<std::vector<Seconds>(const Batch&)>;

  explicit GraphPlan(Method method) : method_(method) {}

  /// For a batch that has waiting jobs, and whose turn it is. It may start those of the others too.
  void place(Round& round, const Batch& batch, const Backlog& backlog);
  void add(BatchId batch);
  void remove(BatchId batch);
  void batchReady(BatchId batch) { news_.insert(batch); }
  void attemptEnded(const World& world, const Attempt& attempt, const AttemptResult& result);
  [[nodiscard]] const std::set<BatchId>& batches() const { return batches_; }
  /// Whether the batch is of a sort whose jobs it can place.
  static bool takes(const Batch& batch) {
    return batch.spec.objective == Objective::Time && !batch.spec.deadline && !batch.spec.inOrder &&
           !batch.spec.split;
  }

 private:
  struct Step {
    Timetable::Entry entry;
    double chain = 0;
    double slowdown = 1;  ///< Its time in its column, over its least.
    bool critical = false;
  };

  [[nodiscard]] bool onCourse(const World& world) const;
  [[nodiscard]] bool dueAnyway(const World& world) const;
  [[nodiscard]] bool serves(const Batch& batch) const;
  [[nodiscard]] const Step* stepOf(JobId job) const;
  void replan(const World& world, const Batch& lead, const Backlog& backlog);
  Timetable timetableFor(const GraphDraft& draft);
  void adopt(const World& world, GraphDraft draft, const Timetable& timetable);
  void takeNews(const World& world);
  void takeIn(const World& world, const Batch& batch, JobNumber job);
  void serve(Round& round, bool strictly);

  Method method_;
  std::set<BatchId> batches_;
  std::pair<int, std::string> tier_;
  GraphTimes times_;
  GraphTuning tuning_;
  Effort effort_;
  double cost_ = 0;  ///< Of the last plan, in steps.

  std::vector<JobId> ids_;
  std::vector<Step> steps_;
  ReadyJobs ready_;
  std::set<BatchId> news_;
  std::map<BatchId, std::uint64_t> arrivals_;
  Instant planned_;
  Seconds length_{};
  std::uint64_t fleetRevision_ = 0;
  std::uint64_t edgeRevision_ = 0;
  std::uint64_t revision_ = 0;

  std::size_t started_ = 0;
  std::size_t startedBefore_ = 0;
  std::size_t ended_ = 0;
  std::size_t endedBefore_ = 0;
  bool changed_ = true;  ///< Its batches or their needs have, since it was made.
  bool strayed_ = true;
  bool exact_ = false;
  bool partial_ = false;
  bool searchedHard_ = false;
  bool learnedMuch_ = false;
};

/// Gives each batch the plan of those that it is joined to.
class GraphPlans {
 public:
  explicit GraphPlans(GraphPlan::Method method) : method_(method) {}

  void place(Round& round, const Batch& batch, const GraphPlan::Backlog& backlog);
  /// Null if it has none.
  [[nodiscard]] GraphPlan* find(BatchId batch) const;
  void batchEnded(BatchId batch);

 private:
  GraphPlan::Method method_;
  std::map<BatchId, std::shared_ptr<GraphPlan>> plans_;
};

}  // namespace evenkeel
