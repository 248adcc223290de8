#include "base/domain/prediction.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace evenkeel {
namespace {

// Beyond this a log-normal's mean is all tail, and says more about ignorance than about the job.
constexpr double kWidestTail = 1.0;

double upperTail(double z) { return 0.5 * std::erfc(z / std::numbers::sqrt2); }

}  // namespace

Seconds Prediction::mean() const {
  const double tail = std::min(spread, kWidestTail);
  return median * std::max(std::exp(tail * tail / 2), meanOverMedian);
}

double Prediction::noise() const { return std::sqrt(std::max(0.0, spread * spread - doubt * doubt)); }

Seconds Prediction::low() const { return median * std::exp(-kTenthPercentile * spread * (1 - lean)); }

Seconds Prediction::high() const { return median * std::exp(kTenthPercentile * spread * (1 + lean)); }

Seconds Prediction::remainingAfter(Seconds elapsed) const {
  if (spread <= 0) return std::max(median - elapsed, (elapsed - median) / 2);
  if (elapsed <= Seconds{0}) return mean();
  const double tail = std::min(spread, kWidestTail);
  const double z = std::min(std::log(elapsed / mean()) / tail + tail / 2, 5.0);
  if (z < -4) return mean() - elapsed;
  const Seconds modelled = mean() * (upperTail(z - tail) / upperTail(z)) - elapsed;
  // A job far past its range has shown the model wrong, so expect it to go on in proportion.
  return std::max({modelled, (elapsed - high()) / 2, elapsed * 0.01});
}

std::vector<Seconds> hopefulTimes(std::span<const Prediction> predictions) {
  // Enough to be tried while it is idle, and too little to be waited for or doubled up on.
  constexpr double kBestHope = 0.8;
  // A new program may not use a device as others did. Up to this factor, their times only rank the kinds.
  constexpr double kRankOnly = 8;
  constexpr double kPowerOfRank = 0.15;
  Seconds fastest = kForever;
  Seconds bestTried = kForever;
  for (const Prediction& p : predictions) {
    fastest = std::min(fastest, p.mean());
    if (p.runsOnKind > 0) bestTried = std::min(bestTried, p.mean());
  }
  std::vector<Seconds> times;
  times.reserve(predictions.size());
  for (const Prediction& p : predictions) {
    Seconds& time = times.emplace_back(p.mean());
    if (p.guess() && p.possible()) {
      const double slower = std::min(time / fastest, kRankOnly);
      time *= std::pow(slower, kPowerOfRank) / slower;
    } else if (p.runs > 0 && p.runsOnKind < 2) {
      const Seconds hope =
          p.median * std::exp(-std::min(p.doubt, kWidestTail) * (p.runsOnKind == 0 ? 1.0 : 0.3));
      time = std::max(hope, std::min(p.median, bestTried * kBestHope));
    }
  }
  return times;
}

}  // namespace evenkeel
