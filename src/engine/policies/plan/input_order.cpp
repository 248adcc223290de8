#include "engine/policies/plan/input_order.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <queue>

namespace evenkeel {
namespace {

constexpr double kLeastShareGained = 0.02;
constexpr Seconds kLeastGain{1};
/// With more doubt than this about several kinds, a plan gains by what it finds out.
constexpr double kSettledDoubt = 0.15;

/// Whether the jobs differ far less in their predictions than in their noise.
bool jobsLookAlike(const Draft& draft) {
  constexpr double kDeviationsApart = 0.8;
  for (std::size_t pool = 0; pool < draft.packing.pools; ++pool) {
    const Prediction& first = draft.of(0, pool);
    if (!first.possible()) continue;
    // Even one job that stands out, or that might, is worth starting early.
    Seconds least = kForever;
    Seconds most{};
    double leastSpread = first.spread;
    double mostSpread = 0;
    for (std::size_t job = 0; job < draft.packing.jobs; ++job) {
      const Prediction& prediction = draft.of(job, pool);
      if (prediction.power != first.power) return false;
      least = std::min(least, prediction.median);
      most = std::max(most, prediction.median);
      leastSpread = std::min(leastSpread, prediction.spread);
      mostSpread = std::max(mostSpread, prediction.spread);
    }
    if (most > least * std::exp(kDeviationsApart * first.noise()) || mostSpread > 2 * leastSpread)
      return false;
  }
  return true;
}

/// When the last job ends, if each lane that comes free takes the next of its pool's queue, or else as many
/// jobs in input order as that queue has. Chance then decides where each goes, so it is given its worst.
double endOf(const Draft& draft, std::vector<std::deque<std::size_t>> queues, bool inInputOrder,
             Seconds (Prediction::*time)() const) {
  using Free = std::pair<double, std::uint32_t>;
  std::priority_queue<Free, std::vector<Free>, std::greater<>> lanes;
  for (const Packing::Lane& lane : draft.packing.lanes) lanes.emplace(lane.freeIn, lane.pool);
  std::vector<std::size_t> used;
  for (std::size_t pool = 0; pool < queues.size(); ++pool) {
    if (!queues[pool].empty()) used.push_back(pool);
  }
  double end = 0;
  for (std::size_t started = 0; !lanes.empty();) {
    auto [freeIn, pool] = lanes.top();
    lanes.pop();
    if (queues[pool].empty()) continue;
    Seconds taken = (draft.of(queues[pool].front(), pool).*time)();
    if (inInputOrder) {
      taken = {};
      for (const std::size_t any : used) taken = std::max(taken, (draft.of(started, any).*time)());
      ++started;
    }
    freeIn += taken.count();
    queues[pool].pop_front();
    end = std::max(end, freeIn);
    lanes.emplace(freeIn, pool);
  }
  return end;
}

}  // namespace

bool inputOrderWillDo(const Draft& draft, const Assignment& assignment, std::span<const std::size_t> order) {
  const Packing& packing = draft.packing;
  if (draft.anyBarred || !draft.guests.empty()) return false;
  if (packing.lanes.size() == 1 || jobsLookAlike(draft)) return true;
  if (packing.pools > 1 && !packing.joules.empty()) return false;

  std::vector<std::deque<std::size_t>> queues(packing.pools);
  for (const std::size_t job : order) queues[packing.lanes[assignment[job]].pool].push_back(job);
  const auto gainsLittle = [&](Seconds (Prediction::*time)() const) {
    const double planned = endOf(draft, queues, false, time);
    const double share = packing.pools == 1 || draft.doubt < kSettledDoubt ? kLeastShareGained : 0;
    return endOf(draft, queues, true, time) - planned <= std::max(share * planned, kLeastGain.count());
  };
  return gainsLittle(&Prediction::mean) && gainsLittle(&Prediction::high);
}

}  // namespace evenkeel
