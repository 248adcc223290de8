#include "engine/policies/plan/packing.h"

#include <algorithm>

namespace evenkeel {

Assignment solve(const Packing& packing, Prices& prices, std::size_t steps, std::uint64_t seed) {
  findPrices(packing, prices);
  Assignment assignment = assignByPrice(packing, prices);
  improve(packing, prices, steps, seed, assignment);
  if (!packing.joules.empty()) economise(packing, outlookOf(packing, assignment).end, steps / 4, assignment);
  return assignment;
}

Assignment solveToEndBy(const Packing& packing, double end, std::size_t steps, std::uint64_t seed) {
  Packing trial = packing;
  trial.joules.clear();
  Prices timePrices;
  Assignment best = solve(trial, timePrices, steps, seed);
  if (outlookOf(packing, best).end > end) return best;

  const auto consider = [&](const Assignment& start) {
    const double ownEnd = outlookOf(packing, start).end;
    if (ownEnd > end) return;
    // Using all the time saves work on wasteful devices, but costs idle power.
    for (const double limit : {ownEnd, end}) {
      Assignment candidate = start;
      economise(packing, limit, std::max(steps / 4, 100 * packing.jobs), candidate);
      if (outlookOf(packing, candidate).cost(packing) < outlookOf(packing, best).cost(packing))
        best = std::move(candidate);
    }
  };
  consider(Assignment(best));
  trial.joules = packing.joules;
  // Whole jobs end a little later than divided ones, so the prices aim a little early.
  for (const double aim : {0.995, 0.97}) {
    const Prices prices = pricesToEndBy(packing, end * aim);
    trial.timePrice = 0;
    for (const auto& lane : packing.lanes) trial.timePrice += prices.perSecond[lane.pool];
    Assignment priced = assignByPrice(trial, prices);
    improve(trial, prices, steps / 2, seed, priced);
    consider(priced);
  }
  return best;
}

}  // namespace evenkeel
