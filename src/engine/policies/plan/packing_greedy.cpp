#include <algorithm>
#include <limits>
#include <numeric>
#include <queue>

#include "engine/policies/plan/packing.h"

namespace evenkeel {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Each pool's lanes, ordered by when they come free.
class OpenLanes {
 public:
  explicit OpenLanes(const Packing& packing) : pools_(packing.pools) {
    for (std::uint32_t lane = 0; lane < packing.lanes.size(); ++lane)
      pools_[packing.lanes[lane].pool].emplace(packing.lanes[lane].freeIn, lane);
  }

  [[nodiscard]] double freeIn(std::size_t pool) const {
    return pools_[pool].empty() ? kInfinity : pools_[pool].top().first;
  }

  std::uint32_t take(std::size_t pool, double seconds) {
    const auto [time, lane] = pools_[pool].top();
    pools_[pool].pop();
    pools_[pool].emplace(time + seconds, lane);
    return lane;
  }

 private:
  using Entry = std::pair<double, std::uint32_t>;
  std::vector<std::priority_queue<Entry, std::vector<Entry>, std::greater<>>> pools_;
};

std::vector<std::uint32_t> largestFirst(const std::vector<double>& sizes) {
  std::vector<std::uint32_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return sizes[a] > sizes[b]; });
  return order;
}

/// Each job in turn takes its cheapest pool, paying the price of time for running past the planned end.
Assignment fill(const Packing& packing, const Prices& prices, const std::vector<std::uint32_t>& order) {
  OpenLanes lanes(packing);
  Assignment assignment(packing.jobs);
  double end = prices.end;
  for (const std::uint32_t job : order) {
    std::size_t best = 0;
    double least = kInfinity;
    for (std::size_t pool = 0; pool < packing.pools; ++pool) {
      const double overrun = std::max(0.0, lanes.freeIn(pool) + packing.time(job, pool) - end);
      const double cost = prices.of(packing, job, pool) + packing.timePrice * overrun;
      if (cost >= least) continue;
      least = cost;
      best = pool;
    }
    end = std::max(end, lanes.freeIn(best) + packing.time(job, best));
    assignment[job] = lanes.take(best, packing.time(job, best));
  }
  return assignment;
}

/// Keeps each job's pool, and spreads the jobs over its lanes longest first.
Assignment respread(const Packing& packing, Assignment assignment) {
  std::vector<double> times(packing.jobs);
  for (std::size_t job = 0; job < packing.jobs; ++job)
    times[job] = packing.time(job, packing.lanes[assignment[job]].pool);
  OpenLanes lanes(packing);
  for (const std::uint32_t job : largestFirst(times))
    assignment[job] = lanes.take(packing.lanes[assignment[job]].pool, times[job]);
  return assignment;
}

}  // namespace

Outlook outlookOf(const Packing& packing, const Assignment& assignment) {
  Outlook outlook;
  for (const auto& lane : packing.lanes) outlook.laneEnds.push_back(lane.freeIn);
  for (std::size_t job = 0; job < packing.jobs; ++job) {
    const std::uint32_t pool = packing.lanes[assignment[job]].pool;
    outlook.end = std::max(outlook.end, outlook.laneEnds[assignment[job]] += packing.time(job, pool));
    outlook.joules += packing.energy(job, pool);
  }
  return outlook;
}

Assignment assignByPrice(const Packing& packing, const Prices& prices) {
  std::vector<double> cheapest(packing.jobs, kInfinity);
  std::vector<double> regret(packing.jobs);
  for (std::size_t job = 0; job < packing.jobs; ++job) {
    double second = kInfinity;
    for (std::size_t pool = 0; pool < packing.pools; ++pool) {
      const double price = prices.of(packing, job, pool);
      second = std::min(second, std::max(price, cheapest[job]));
      cheapest[job] = std::min(cheapest[job], price);
    }
    regret[job] = second - cheapest[job];
  }
  Assignment bySize = fill(packing, prices, largestFirst(cheapest));
  if (packing.pools == 1) return bySize;
  Assignment byRegret = respread(packing, fill(packing, prices, largestFirst(regret)));
  return outlookOf(packing, byRegret).cost(packing) < outlookOf(packing, bySize).cost(packing) ? byRegret
                                                                                               : bySize;
}

}  // namespace evenkeel
