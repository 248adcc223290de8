#include "policy/batch_plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "schedule/lanes.h"

namespace evenkeel {
namespace {

constexpr std::size_t kSmallestWindow = 2048;
constexpr std::size_t kLargestWindow = 131072;
// Share of the plan's length after which it is checked again, even if nothing has happened.
constexpr double kRecheckAfter = 0.1;
// A time this uncertain is worth learning from a short job, before long ones are bet on it.
constexpr double kUncertain = 0.35;
constexpr double kProbeShare = 0.03;

constexpr const char* kPlanned = "next in this kind's share of the plan, longest first";
constexpr const char* kProbe = "a short job, to learn what such jobs take on this kind";
constexpr const char* kInOrder = "next in input order, as order makes no difference here";

}  // namespace

/// The numbers that one plan is made from.
struct BatchPlan::Draft {
  std::vector<JobNumber> jobs;
  std::vector<Prediction> predictions;
  Packing packing;

  [[nodiscard]] const Prediction& of(std::size_t job, std::size_t pool) const {
    return predictions[job * packing.pools + pool];
  }

  Draft(const Board& board, const Batch& batch, std::size_t window, const std::vector<Seconds>& backlog)
      : jobs(batch.waiting.firstFew(window)) {
    const std::size_t pools = packing.pools = batch.pools().size();
    predictions.resize(jobs.size() * pools);
    std::vector<Seconds> typical(pools);
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      board.predict(batch, jobs[job], std::span(predictions).subspan(job * pools, pools));
      for (std::size_t pool = 0; pool < pools && job < 64; ++pool)
        typical[pool] +=
            of(job, pool).hopeful() / static_cast<double>(std::min<std::size_t>(jobs.size(), 64));
    }
    addLanes(board, batch, typical, backlog);
    dropJobsWithNoLane();
    packing.jobs = jobs.size();
    packing.seconds.reserve(predictions.size());
    for (const Prediction& prediction : predictions) packing.seconds.push_back(prediction.mean().count());
  }

  void addLanes(const Board& board, const Batch& batch, const std::vector<Seconds>& typical,
                const std::vector<Seconds>& backlog) {
    std::vector<Lane> lanes = lanesOf(board, batch);
    std::erase_if(lanes, [&](const Lane& lane) {
      return board.health.suspected(lane.device, batch.id) && batch.pools().size() > 1;
    });
    for (Lane& lane : lanes) {
      // What the batches ahead have left free is ours now; what is busy goes to them first.
      if (lane.freeIn > Seconds{0}) lane.freeIn += backlog[lane.pool];
    }
    keepBestLanes(lanes, batch.eligibility->mostAtOnce, batch.waiting.size(), typical);
    for (const Lane& lane : lanes)
      packing.lanes.push_back({static_cast<std::uint32_t>(lane.pool), lane.freeIn.count()});
  }

  void dropJobsWithNoLane() {
    std::vector<bool> hasLane(packing.pools);
    for (const auto& lane : packing.lanes) hasLane[lane.pool] = true;
    std::size_t kept = 0;
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      bool possible = false;
      for (std::size_t pool = 0; pool < packing.pools; ++pool) {
        predictions[kept * packing.pools + pool] = hasLane[pool] ? of(job, pool) : Prediction{};
        possible = possible || of(kept, pool).possible();
      }
      if (possible) jobs[kept++] = jobs[job];
    }
    jobs.resize(kept);
    predictions.resize(kept * packing.pools);
  }

  /// The jobs that would teach the most about a pool for the least of its time.
  [[nodiscard]] std::vector<std::size_t> probesFor(std::size_t pool, std::size_t count, double end) const {
    std::vector<std::size_t> probes;
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      if (of(job, pool).doubt > kUncertain && packing.time(job, pool) < kProbeShare * end)
        probes.push_back(job);
    }
    const auto worth = [&](std::size_t job) { return of(job, pool).doubt / packing.time(job, pool); };
    count = std::min(count, probes.size());
    std::partial_sort(probes.begin(), probes.begin() + static_cast<std::ptrdiff_t>(count), probes.end(),
                      [&](auto a, auto b) { return std::pair(worth(a), b) > std::pair(worth(b), a); });
    probes.resize(count);
    return probes;
  }
};

void BatchPlan::place(Round& round, const Batch& batch, const Backlog& backlog) {
  const Board& board = round.board();
  std::vector<DeviceId> open = board.devicesWithRoom(batch);
  if (open.empty()) return;
  const auto fillAll = [&] {
    for (const DeviceId device : open) fill(round, batch, device);
    std::erase_if(open, [&](DeviceId device) { return !board.hasRoom(batch, device); });
  };
  const bool fresh = outdated(board, batch, false);
  if (fresh) replan(round, batch, backlog);
  fillAll();
  for (bool changed = !fresh; !open.empty() && !batch.waiting.empty(); changed = false) {
    const bool usedUp = partial_ && startedSince_ > 0;
    if (!usedUp && !(changed && outdated(board, batch, true)))
      return round.wakeIn((end_ - planned_) * kRecheckAfter);
    replan(round, batch, backlog);
    fillAll();
  }
}

bool BatchPlan::outdated(const Board& board, const Batch& batch, bool deviceUnused) const {
  if (eligibility_ != batch.eligibility || arrivals_ != batch.waiting.arrivals()) return true;
  if (partial_ && 2 * startedSince_ >= jobsPlanned_) return true;
  const bool overdue = board.now - planned_ >= (end_ - planned_) * kRecheckAfter * 0.999;
  if (deviceUnused && (batch.counts.running == 0 || (overdue && !exact_) || board.now >= end_)) return true;
  if (revision_ == board.predictor->revision()) return false;
  // The first results change the picture most, so they are taken in whatever that costs.
  const std::size_t ended = batch.counts.ended();
  const bool early = blind_ || (ended < 4 * static_cast<std::size_t>(batch.eligibility->mostAtOnce) &&
                                startedSince_ > ended / 2 + 8);
  const double cost = Effort::toPlan(windowFor(batch), batch.pools().size(), batch.eligibility->mostAtOnce);
  return early || effort_.balance() >= (deviceUnused ? -cost : cost);
}

/// A plan holds as many jobs as can be planned while one of them runs, without being noticed.
std::size_t BatchPlan::windowFor(const Batch& batch) const {
  const auto lanes = static_cast<std::size_t>(batch.eligibility->mostAtOnce);
  const double affordable = blind_ ? 0 : 4000 * betweenStarts_.count() * static_cast<double>(lanes);
  const auto window = std::max(
      {kSmallestWindow, 8 * lanes, static_cast<std::size_t>(std::min<double>(affordable, kLargestWindow))});
  return std::min(window, batch.waiting.size());
}

void BatchPlan::fill(Round& round, const Batch& batch, DeviceId device) {
  constexpr std::size_t kRefusalsTried = 16;
  std::deque<Step>& queue = queues_[batch.eligibility->poolOf(device)];
  // After a refusal, the shortest jobs at the back are those that may fit before a reservation.
  for (std::size_t refused = 0;
       refused < std::min(queue.size(), kRefusalsTried) && round.board().hasRoom(batch, device);) {
    const auto step = refused == 0 ? queue.begin() : queue.end() - static_cast<std::ptrdiff_t>(refused);
    if (!batch.waiting.contains(step->job)) {
      queue.erase(step);
    } else if (round.propose({batch.id, step->job}, device, reasonFor(round.board(), *step))) {
      queue.erase(step);
      ++startedSince_;
      ++startedInAll_;
      effort_.earn(betweenStarts_, batch.jobs.size());
    } else {
      ++refused;
    }
  }
}

Reason BatchPlan::reasonFor(const Board& board, const Step& step) const {
  Reason reason{.rule = step.rule};
  if (!partial_) reason.batchEndsIn = std::max(end_ - board.now, step.time);
  for (const Instant end : poolEnds_)
    reason.options.push_back({.bookedFor = std::max(end - board.now, Seconds{0})});
  return reason;
}

void BatchPlan::replan(Round& round, const Batch& batch, const Backlog& backlog) {
  const Board& board = round.board();
  if (eligibility_ != batch.eligibility) prices_ = {};
  if (!eligibility_ || blind_) {
    const Prediction first = board.predict(batch, batch.waiting.first())[0];
    blind_ = first.guess();
    if (first.possible()) betweenStarts_ = first.median / batch.eligibility->mostAtOnce;
  }
  const std::size_t window = windowFor(batch);
  Draft draft(board, batch, window, backlog());
  eligibility_ = batch.eligibility;
  arrivals_ = batch.waiting.arrivals();
  revision_ = board.predictor->revision();
  planned_ = end_ = board.now;
  partial_ = window < batch.waiting.size();
  jobsPlanned_ = draft.jobs.size();
  startedSince_ = 0;
  queues_.assign(draft.packing.pools, {});
  if (draft.jobs.empty()) return;
  exact_ = std::all_of(draft.predictions.begin(), draft.predictions.end(),
                       [](const Prediction& p) { return p.spread == 0; });
  adopt(batch, draft, solve(round, batch, draft.packing, exact_));
}

Assignment BatchPlan::solve(Round& /*round*/, const Batch& /*batch*/, Packing& packing, bool exact) {
  findPrices(packing, prices_);
  Assignment assignment = assignByPrice(packing, prices_);
  const double base = Effort::toPlan(packing.jobs, packing.pools, packing.lanes.size());
  // Exact times make one plan final, so it gets the effort that the whole batch would earn.
  const double worthwhile = exact ? std::min(1.5e8, 4e5 * static_cast<double>(packing.jobs)) : base;
  const double steps = std::min(worthwhile, 0.01 * prices_.end * Effort::kStepsPerSecond);
  improve(packing, prices_, static_cast<std::size_t>(steps), startedInAll_, assignment);
  effort_.spend(base + (exact ? 0 : steps));
  return assignment;
}

void BatchPlan::adopt(const Batch& batch, const Draft& draft, const Assignment& assignment) {
  const Packing& packing = draft.packing;
  const Outlook outlook = outlookOf(packing, assignment);
  end_ = planned_ + Seconds{outlook.end};
  const auto poolOf = [&](std::size_t job) { return packing.lanes[assignment[job]].pool; };
  const bool oneLane = packing.lanes.size() == 1;

  // A lane runs its jobs that may be longest first, which leaves small ones to even out the end.
  std::vector<double> urgency(packing.jobs);
  for (std::size_t job = 0; job < packing.jobs && !oneLane; ++job)
    urgency[job] = draft.of(job, poolOf(job)).high().count();
  std::vector<std::size_t> order(packing.jobs);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return urgency[a] > urgency[b]; });
  std::vector<double> laneTimes;
  for (const auto& lane : packing.lanes) laneTimes.push_back(lane.freeIn);
  std::vector<double> starts(packing.jobs);
  double work = 0;
  for (const std::size_t job : order) {
    starts[job] = std::exchange(laneTimes[assignment[job]],
                                laneTimes[assignment[job]] + packing.time(job, poolOf(job)));
    work += draft.of(job, poolOf(job)).median.count();
  }
  betweenStarts_ = Seconds{work / static_cast<double>(packing.jobs * packing.lanes.size())};
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return starts[a] < starts[b]; });
  for (const std::size_t job : order) {
    queues_[poolOf(job)].push_back(
        {draft.jobs[job], Seconds{packing.time(job, poolOf(job))}, oneLane ? kInOrder : kPlanned});
  }

  poolEnds_.assign(packing.pools, Instant{kForever});
  for (std::size_t lane = 0; lane < packing.lanes.size(); ++lane) {
    Instant& end = poolEnds_[packing.lanes[lane].pool];
    end = std::min(end, planned_ + Seconds{outlook.laneEnds[lane]});
  }
  for (std::size_t pool = 0; pool < packing.pools && packing.pools > 1; ++pool) {
    std::deque<Step>& queue = queues_[pool];
    const bool pressing = !queue.empty() && queue.front().time.count() > outlook.end / 2;
    const auto probes = draft.probesFor(pool, pressing ? 0 : batch.pools()[pool].lanes, outlook.end);
    for (auto job = probes.rbegin(); job != probes.rend(); ++job)
      queue.push_front({draft.jobs[*job], Seconds{packing.time(*job, pool)}, kProbe});
  }
}

std::vector<Intention> BatchPlan::intentions(const Batch& batch) const {
  std::vector<Intention> intended;
  if (eligibility_ != batch.eligibility) return intended;
  for (std::size_t pool = 0; pool < queues_.size(); ++pool) {
    for (const Step& step : queues_[pool]) {
      if (step.rule != kProbe && batch.waiting.contains(step.job))
        intended.push_back({static_cast<int>(pool), step.time});
    }
  }
  return intended;
}

}  // namespace evenkeel
