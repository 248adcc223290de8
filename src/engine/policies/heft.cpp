#include "engine/policies/heft.h"

#include "engine/policies/plan/graph_plan.h"
#include "engine/scheduler/earliest_finish.h"
#include "engine/scheduler/forecast.h"

namespace evenkeel {
namespace {

constexpr std::size_t kBatchesSeen = 96;

class Heft final : public Policy {
 public:
  void place(Round& round, const std::set<BatchId>& ready) override {
    const World& world = round.world();
    std::vector<BatchId> ahead = round.batchesAhead();
    std::size_t seen = 0;
    for (const BatchId id : ready) {
      const Batch& batch = world.batches.at(id);
      if (world.full() || seen == kBatchesSeen) return;
      if (!batch.ready() || world.devicesWithRoom(batch).empty()) continue;
      const auto backlog = [&](const Batch& user) {
        std::vector<BatchId> others = ahead;
        std::erase_if(others, [&](BatchId other) { return graphs_.find(id)->batches().contains(other); });
        return backlogAhead(world, user, others);
      };
      GraphPlan::takes(batch) ? graphs_.place(round, batch, backlog) : placeInOrder(round, batch);
      if (!batch.ready()) continue;
      ++seen;
      ahead.push_back(id);
    }
  }

  void batchReady(BatchId batch) override {
    if (GraphPlan* graph = graphs_.find(batch)) graph->batchReady(batch);
  }

  void attemptEnded(const World& world, const Attempt& attempt, const AttemptResult& result) override {
    if (GraphPlan* graph = graphs_.find(attempt.job.batch)) graph->attemptEnded(world, attempt, result);
  }

  void batchEnded(BatchId batch) override { graphs_.batchEnded(batch); }

 private:
  GraphPlans graphs_{GraphPlan::Method::Heft};
};

}  // namespace

std::unique_ptr<Policy> makeHeft() { return std::make_unique<Heft>(); }

}  // namespace evenkeel
