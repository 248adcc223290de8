#include "domain/prediction.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace evenkeel {
namespace {

constexpr double kTenthPercentile = 1.2816;
// Beyond this a log-normal's mean is all tail, and says more about ignorance than about the job.
constexpr double kWidestTail = 1.0;

double upperTail(double z) { return 0.5 * std::erfc(z / std::numbers::sqrt2); }

}  // namespace

Seconds Prediction::mean() const {
  const double tail = std::min(spread, kWidestTail);
  return median * std::exp(tail * tail / 2);
}

Seconds Prediction::hopeful() const {
  if (runs == 0 || runsOnKind > 1) return mean();
  return median * std::exp(-std::min(doubt, kWidestTail) * (runsOnKind == 0 ? 1.0 : 0.3));
}

Seconds Prediction::low() const { return median * std::exp(-kTenthPercentile * spread); }

Seconds Prediction::high() const { return median * std::exp(kTenthPercentile * spread); }

Seconds Prediction::remainingAfter(Seconds elapsed) const {
  if (spread <= 0) return std::max(median - elapsed, (elapsed - median) / 2);
  if (elapsed <= Seconds{0}) return mean();
  const double tail = std::min(spread, kWidestTail);
  const double z = std::min(std::log(elapsed / median) / tail, 5.0);
  if (z < -4) return mean() - elapsed;
  const Seconds modelled = mean() * (upperTail(z - tail) / upperTail(z)) - elapsed;
  // A job far past its range has shown the model wrong, so expect it to go on in proportion.
  return std::max({modelled, (elapsed - high()) / 2, elapsed * 0.01});
}

}  // namespace evenkeel
