#include "engine/scheduler/graph_outlooks.h"

#include <algorithm>

#include "engine/scheduler/graph_draft.h"
#include "engine/scheduler/job_graph.h"

namespace evenkeel {
namespace {

/// So that laying out takes about a hundredth of the time.
constexpr Seconds kKeptForEachJob{5e-4};
constexpr std::size_t kJobsLaidOutAlways = 256;

/// The better of HEFT and a layout that spares the fast lanes, as `plan` does.
Timetable likelyTimetable(const Network& network) {
  constexpr double kThrift = 4;
  Leanings thrifty{std::vector<double>(network.lanes.size())};
  std::vector<double> times = meanTimes(network);
  std::vector<double> work(network.lanes.size(), 1e-9);
  for (Network::Node node = 0; node < network.size(); ++node) {
    for (std::size_t column = 0; column < work.size() && network.placed(node); ++column) {
      const double time = network.costsOf(node)[column].time;
      if (time == kForever.count()) continue;
      thrifty.prices[column] += kThrift * times[node];
      work[column] += time;
    }
  }
  for (std::size_t column = 0; column < work.size(); ++column) thrifty.prices[column] /= work[column];
  std::vector<double> ranks = ranksOf(network, times);
  const std::vector<Network::Node> order = orderBy(network, ranks);
  return std::min(layOut(network, order, {}), layOut(network, order, thrifty),
                  [](const Timetable& a, const Timetable& b) { return a.finish < b.finish; });
}

}  // namespace

struct GraphOutlooks::Layout {
  GraphDraft draft;
  Timetable timetable;
  Instant made;
  std::uint64_t edgeRevision = 0;
};

GraphOutlook GraphOutlooks::of(const World& world, const Batch& batch, std::span<const BatchId> ahead) {
  std::shared_ptr<const Layout> layout = latest_[batch.id];
  const std::size_t size = layout ? layout->draft.ids.size() : 0;
  if (size <= kJobsLaidOutAlways || world.now - layout->made > kKeptForEachJob * size ||
      world.edgeRevision > layout->edgeRevision + size / 8) {
    const std::set<BatchId> members = joinedTo(world, {batch.id});
    std::vector<BatchId> others(ahead.begin(), ahead.end());
    std::erase_if(others, [&](BatchId id) { return members.contains(id); });
    GraphTimes times;
    GraphDraft draft(world, members, times,
                     {[](const Batch&) { return true; },
                      [&](const Batch& user) { return backlogAhead(world, user, others); }});
    Timetable timetable = likelyTimetable(draft.network);
    draft.network.costs = {};
    layout = std::make_shared<Layout>(
        Layout{std::move(draft), std::move(timetable), world.now, world.edgeRevision});
    for (const BatchId id : members) latest_[id] = layout;
  }

  const GraphDraft& draft = layout->draft;
  const Network::Node end = draft.find({batch.id, GraphDraft::kEnd}).value();
  const Seconds whole{layout->timetable.entries[end].end / draft.share};
  GraphOutlook outlook{{std::max(whole - (world.now - layout->made), whole / 4), draft.guess}};
  for (const Network::Node node : criticalPath(draft.network, layout->timetable, end)) {
    const JobId id = draft.ids[node];
    const auto live = world.batches.find(id.batch);
    if (live == world.batches.end() || id.number == 0) continue;
    if (id.number != GraphDraft::kEnd && live->second.unfinished(id.number))
      outlook.criticalPath.push_back(id);
    if (!live->second.linked) outlook.criticalPath.push_back({id.batch, 0});
  }
  return outlook;
}

}  // namespace evenkeel
