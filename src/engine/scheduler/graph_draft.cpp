#include "engine/scheduler/graph_draft.h"

#include <algorithm>
#include <cmath>

#include "engine/scheduler/forecast.h"
#include "engine/scheduler/lanes.h"

namespace evenkeel {
namespace {

using Node = Network::Node;

constexpr std::size_t kMostJobs = 131'072;
constexpr std::size_t kJobsOfALargeGraph = 4096;
/// Nodes times columns.
constexpr std::size_t kMostCosts = 12'000'000;

/// Its first words without their digits, which is mostly its program.
Key likenessOf(const Batch& batch, JobNumber job) {
  const JobSpec& spec = batch.job(job).spec;
  Key key = mix(batch.id.value, spec.part);
  int spaces = 0;
  for (const char c : spec.command.text) {
    if (c == ' ' && ++spaces == 2) break;
    if (c < '0' || c > '9') key = mix(key, static_cast<unsigned char>(c));
  }
  return key;
}

/// Those that run or are about to, and the first of the others. Sorted.
std::vector<JobNumber> unfinishedJobs(const World& world, const Batch& batch, std::size_t most) {
  std::vector<JobNumber> jobs = batch.waiting.firstFew(most);
  for (const AttemptId id : batch.attempts) jobs.push_back(world.attempts.at(id).job.number);
  const auto addFirst = [&](const auto& all, const auto& numberOf) {
    auto item = all.begin();
    for (std::size_t count = 0; item != all.end() && count < most; ++count, ++item)
      jobs.push_back(numberOf(*item));
  };
  addFirst(batch.requeued, [](const RequeuedJob& job) { return job.job; });
  addFirst(batch.parked, [](JobNumber job) { return job; });
  addFirst(batch.blocked, [](const auto& job) { return job.first; });
  std::erase(jobs, 0);
  std::sort(jobs.begin(), jobs.end());
  return jobs;
}

class Drafter {
 public:
  Drafter(GraphDraft& draft, const World& world, GraphTimes& times, const GraphDraft::Options& options)
      : draft_(draft), network_(draft.network), world_(world), times_(times), options_(options) {}

  void draft(const std::set<BatchId>& members) {
    std::size_t jobs = 0;
    for (const BatchId id : members) {
      const Batch& batch = *batches_.emplace_back(&world_.batches.at(id));
      if (detailed(batch)) jobs += batch.counts.queued;
    }
    addColumns();
    const std::size_t most = std::min(kMostJobs, kMostCosts / (draft_.columns.size() + 1));
    draft_.share = std::min(1.0, static_cast<double>(most) / static_cast<double>(jobs + 1));
    times_.begin(jobs > kJobsOfALargeGraph);
    addNodes();
    addEdges();
    for (Node node = 0; const Batch* batch : batches_) {
      const std::uint16_t cap = capOf(*batch);
      for (; node < network_.size() && draft_.ids[node].batch == batch->id; ++node)
        addCosts(*batch, node, cap);
    }
    chooseProbes();
  }

 private:
  [[nodiscard]] bool places(const Batch& batch) const { return detailed(batch) && options_.places(batch); }
  [[nodiscard]] bool detailed(const Batch& batch) const {
    return batch.linked || (options_.detailsAll && !batch.held());
  }

  /// Devices go together if they do so for every request.
  void addColumns() {
    std::map<const Eligibility*, const Batch*> seen;
    std::vector<const Batch*> requests;
    for (const Batch* batch : batches_) {
      if (places(*batch) && seen.emplace(batch->eligibility.get(), batch).second) requests.push_back(batch);
    }
    std::map<const Batch*, std::vector<Seconds>> backlogs;
    std::map<std::vector<int>, std::size_t> columns;
    std::vector<Lane> lanes;
    for (DeviceId device; device.value < world_.fleet.devices().size(); ++device.value) {
      std::vector<int> pools;
      const Batch* user = nullptr;
      for (const Batch* batch : requests) {
        if (pools.emplace_back(batch->eligibility->poolOf(device)) != Eligibility::kNoPool && user == nullptr)
          user = batch;
      }
      lanes.clear();
      if (user != nullptr) addLanes(world_, *user, device, Footprint{}, lanes);
      if (lanes.empty()) continue;
      if (!backlogs.contains(user)) backlogs[user] = options_.backlog(*user);
      const auto [column, added] = columns.try_emplace(std::move(pools), columns.size());
      draft_.columns.resize(columns.size());
      network_.lanes.resize(columns.size());
      draft_.columns[column->second].push_back(device);
      // What the batches ahead have left free is ours now; what is busy goes to them first.
      for (const Lane& lane : lanes)
        network_.lanes[column->second].push_back(
            lane.freeIn > Seconds{0} ? (lane.freeIn + backlogs[user][lane.pool]).count() : 0);
    }
    for (std::vector<double>& column : network_.lanes) std::sort(column.begin(), column.end());
  }

  void addNodes() {
    for (const Batch* batch : batches_) {
      if (detailed(*batch)) {
        draft_.ids.push_back({batch->id, 0});
        const auto most = static_cast<std::size_t>(std::ceil(batch->counts.queued * draft_.share));
        for (const JobNumber job : unfinishedJobs(world_, *batch, most + 1))
          draft_.ids.push_back({batch->id, job});
      }
      draft_.ids.push_back({batch->id, GraphDraft::kEnd});
    }
    network_.fixed.resize(draft_.ids.size());
    network_.capOf.resize(draft_.ids.size(), Network::kNone);
    network_.costs.resize(draft_.ids.size() * draft_.columns.size());
    stalled_.resize(draft_.ids.size());
  }

  void addEdges() {
    std::vector<std::pair<Node, Node>> edges;
    for (Node node = 0; const Batch* batch : batches_) {
      const Node first = node;
      const Node last = draft_.find({batch->id, GraphDraft::kEnd}).value();
      addEdgesOf(*batch, 0, first, edges);
      if (last != first) edges.emplace_back(first, last);
      for (++node; node < last; ++node) {
        addEdgesOf(*batch, draft_.ids[node].number, node, edges);
        if (batch->held()) edges.emplace_back(first, node);
        edges.emplace_back(node, last);
      }
      node = last + 1;
    }
    network_.setEdges(edges);
  }

  void addEdgesOf(const Batch& batch, JobNumber job, Node node, std::vector<std::pair<Node, Node>>& edges) {
    const auto blocked = batch.blocked.find(job);
    if (blocked == batch.blocked.end()) return;
    const std::size_t before = edges.size();
    for (const Edge& edge : job == 0 ? std::span(batch.spec.after) : batch.job(job).spec.edges()) {
      if (edges.size() - before == blocked->second) break;
      const JobId id{edge.earlier.batch, edge.earlier.number == 0 ? GraphDraft::kEnd : edge.earlier.number};
      if (const auto earlier = draft_.find(id)) edges.emplace_back(*earlier, node);
    }
    stalled_[node] = edges.size() - before < blocked->second;
  }

  std::uint16_t capOf(const Batch& batch) {
    const auto cap = static_cast<std::size_t>(batch.spec.needs.maxRunning);
    if (cap == 0 || cap >= batch.counts.queued + batch.counts.running ||
        network_.caps.size() == Network::kNone)
      return Network::kNone;
    std::vector<double>& places = network_.caps.emplace_back();
    for (const AttemptId id : batch.attempts)
      places.push_back(world_.remaining(world_.attempts.at(id)).count());
    places.resize(cap);
    return static_cast<std::uint16_t>(network_.caps.size() - 1);
  }

  void addCosts(const Batch& batch, Node node, std::uint16_t cap) {
    const JobNumber job = draft_.ids[node].number;
    const bool isJob = job != 0 && job != GraphDraft::kEnd;
    const bool waitsForSomeone =
        isJob ? batch.pauseOf(job) != Pause::None
              : job != 0 && (batch.controls.open() || batch.controls.pauseInForce() != Pause::None);
    const std::span<const Node> parents = network_.parents[node];
    stalled_[node] =
        stalled_[node] || waitsForSomeone ||
        std::any_of(parents.begin(), parents.end(), [&](Node parent) { return stalled_[parent]; });
    if (options_.skipsStalled && stalled_[node]) return;
    if (!isJob) return detailed(batch) ? void() : addWhole(batch, node);
    if (batch.job(job).state == JobState::Running) return addRunning(batch, node);

    const std::vector<Prediction>& answers = times_.of(world_, batch, job);
    Seconds fastest = kForever;
    for (const Prediction& answer : answers) {
      fastest = std::min(fastest, answer.mean());
      draft_.exact = draft_.exact && answer.spread == 0;
      draft_.guess = draft_.guess || answer.guess();
    }
    stalled_[node] = stalled_[node] || fastest == kForever;
    network_.fixed[node] = fastest == kForever ? 0 : fastest.count();
    // One that has been queued again is placed by its own wishes.
    if (!places(batch) ||
        (options_.skipsStalled && !batch.waiting.contains(job) && !batch.blocked.contains(job)))
      return;
    network_.capOf[node] = cap;
    for (std::size_t column = 0; column < draft_.columns.size(); ++column) {
      Network::Cost& cost = network_.costs[node * draft_.columns.size() + column] =
          costOn(world_, batch, draft_.columns[column][0], answers);
      cost.lanes =
          static_cast<std::uint16_t>(std::min<std::size_t>(cost.lanes, network_.lanes[column].size()));
      if (cost.time < kForever.count()) network_.fixed[node] = -1;
    }
    const auto possible = std::find_if(answers.begin(), answers.end(), std::mem_fn(&Prediction::possible));
    if (!network_.placed(node) || possible->spread == 0) return;
    auto& [runs, nodes] = programs_[possible->program];
    runs = possible->runs;
    nodes.push_back(node);
  }

  /// Until a late step has run, nothing tells which kinds the early ones should leave to it.
  void chooseProbes() {
    constexpr std::size_t kJobsForEachProbe = 16;
    std::size_t lanes = 0;
    for (const std::vector<double>& column : network_.lanes) lanes += column.size();
    for (const auto& [program, known] : programs_) {
      const auto& [runs, nodes] = known;
      if (runs < lanes && nodes.size() >= kJobsForEachProbe * lanes)
        network_.probes.insert(network_.probes.end(), nodes.begin(),
                               nodes.begin() + static_cast<std::ptrdiff_t>(lanes - runs));
    }
  }

  void addRunning(const Batch& batch, Node node) {
    if (running_.empty()) {
      for (const Batch* member : batches_) {
        for (const AttemptId id : member->attempts)
          running_[world_.attempts.at(id).job] = &world_.attempts.at(id);
      }
    }
    const Attempt& attempt = *running_.at({batch.id, draft_.ids[node].number});
    network_.fixed[node] = world_.remaining(attempt).count();
    draft_.exact = draft_.exact && attempt.prediction.spread == 0;
    draft_.guess = draft_.guess || attempt.prediction.guess();
  }

  void addWhole(const Batch& batch, Node node) {
    const Forecast forecast = forecastOf(world_, batch, {}, {});
    network_.fixed[node] = std::min(forecast.remaining.count(), 1e12);
    draft_.exact = false;
    draft_.guess = draft_.guess || forecast.guess;
  }

  GraphDraft& draft_;
  Network& network_;
  const World& world_;
  GraphTimes& times_;
  const GraphDraft::Options& options_;
  std::vector<const Batch*> batches_;
  std::vector<bool> stalled_;
  /// By program: how often it has run, and its jobs.
  std::map<Key, std::pair<std::size_t, std::vector<Node>>> programs_;
  std::map<JobId, const Attempt*> running_;
};

}  // namespace

void GraphTimes::begin(bool large) {
  std::erase_if(entries_, [&](const auto& entry) { return entry.second.draft != drafts_; });
  ++drafts_;
  large_ = large;
  steps_ = 0;
}

const std::vector<Prediction>& GraphTimes::of(const World& world, const Batch& batch, JobNumber job) {
  const bool blocked = batch.held() || batch.blocked.contains(job);
  const JobSpec& spec = batch.job(job).spec;
  Entry* const entry =
      &entries_[large_ ? mix(likenessOf(batch, job), blocked ? 1 : 0) : mix(batch.id.value, job)];
  const std::uint64_t revision = world.predictor->revision();
  const auto known = [&]() -> const Prediction& {
    return *std::min_element(entry->answers.begin(), entry->answers.end(),
                             [](const auto& a, const auto& b) { return a.median < b.median; });
  };
  const bool unknown = entry->answers.empty() || entry->eligibility != batch.eligibility;
  // Other programs' runs change little but the speeds of the kinds.
  const bool outdated = unknown || entry->blocked != blocked || entry->runs != runs_[known().program] ||
                        revision > entry->revision + std::min<std::uint64_t>(entry->revision / 8, 32);
  const bool own = large_ && (unknown || !blocked || !spec.barredKinds.empty() || known().spread == 0);
  if (own || (outdated && (entry->draft != drafts_ || !large_))) {
    entry->answers.resize(batch.pools().size());
    world.predict(batch, job, entry->answers);
    steps_ += 200 + 4 * static_cast<double>(spec.command.text.size()) +
              60 * static_cast<double>(entry->answers.size());
    entry->eligibility = batch.eligibility;
    entry->revision = revision;
    entry->runs = entry->answers.empty() ? 0 : runs_[known().program];
    entry->blocked = blocked;
  }
  entry->draft = drafts_;
  return entry->answers;
}

GraphDraft::GraphDraft(const World& world, const std::set<BatchId>& batches, GraphTimes& times,
                       const Options& options) {
  Drafter(*this, world, times, options).draft(batches);
}

std::optional<Network::Node> GraphDraft::find(JobId id) const {
  const auto found = std::lower_bound(ids.begin(), ids.end(), id);
  return found == ids.end() || *found != id ? std::nullopt
                                            : std::optional(static_cast<Node>(found - ids.begin()));
}

Network::Cost costOn(const World& world, const Batch& batch, DeviceId device,
                     std::span<const Prediction> answers) {
  constexpr double kWidestSpread = 2;
  const int pool = batch.eligibility->poolOf(device);
  if (pool == Eligibility::kNoPool || !answers[pool].possible()) return {};
  const Prediction& answer = answers[pool];
  // A prediction counts in the lanes of the batch's smallest job.
  const Eligibility::Place& place = batch.eligibility->places[device.value];
  const int cards = world.fleet[device].device.type == DeviceType::Gpu ? batch.least().gpus : 1;
  const double slots = static_cast<double>(answer.lanes) * cards * place.slots / std::max(place.lanes, 1);
  return {answer.mean().count(), static_cast<float>(answer.median.count()),
          static_cast<float>(std::exp(std::min(answer.spread, kWidestSpread))),
          static_cast<std::uint16_t>(std::clamp(std::round(slots), 1.0, 60'000.0))};
}

}  // namespace evenkeel
