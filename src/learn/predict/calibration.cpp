#include "learn/predict/calibration.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace evenkeel {
namespace {

constexpr std::size_t kMissesKept = 128;
constexpr double kFewestMisses = 6;
/// How many runs it takes to count as much as the assumption that the misses are Gaussian.
constexpr double kWeightOfGaussian = 8;
constexpr double kShareBeyondEachEnd = 0.1;

/// Noise this large is not log-normal, so the mean has to be taken from the runs themselves.
bool isWild(const Belief& belief) { return belief.noise > 0.6 && belief.doubtVariance < belief.noise; }

}  // namespace

void Calibration::Reach::correct(bool passed) {
  constexpr double kStep = 0.08;
  correction = std::clamp(correction * std::exp(kStep * ((passed ? 1 : 0) - kShareBeyondEachEnd)), 0.3, 3.0);
}

void Calibration::observe(const Belief& belief, double logSeconds) {
  const Prediction stated = predictionOf(belief);
  const Seconds actual{std::exp(logSeconds)};
  below_.correct(actual < stated.low());
  above_.correct(actual > stated.high());

  const double deviation = std::sqrt(belief.variance());
  misses_.push_back((logSeconds - belief.mean) / deviation);
  if (misses_.size() > kMissesKept) misses_.pop_front();
  if (++observed_ % (1 + misses_.size() / 8) == 0) summarise();
  if (!isWild(belief)) return;
  wildRuns_ = std::min<double>(wildRuns_ + 1, kMissesKept);
  meanOverMedian_ += (std::exp(std::min(misses_.back(), 3.0) * deviation) - meanOverMedian_) /
                     (wildRuns_ + kWeightOfGaussian);
}

void Calibration::summarise() {
  std::vector<double> sorted(misses_.begin(), misses_.end());
  std::sort(sorted.begin(), sorted.end());
  const auto count = static_cast<double>(sorted.size());
  const auto beyond = static_cast<std::size_t>(kShareBeyondEachEnd * count);
  const double trust = count < kFewestMisses ? 0 : count / (count + kWeightOfGaussian);
  // A few runs say more about the width of the range than about its lean.
  const double lower = std::max(-sorted[beyond], 0.0) / kTenthPercentile;
  const double upper = std::max(sorted[sorted.size() - 1 - beyond], 0.0) / kTenthPercentile;
  const double width = 1 + trust * ((lower + upper) / 2 - 1);
  const double lean = trust * trust * (upper - lower) / 2;
  below_.ofMisses = width - lean;
  above_.ofMisses = width + lean;
}

Prediction Calibration::predictionOf(const Belief& belief) const {
  // The misses tell of commands like those that have run, and not of doubt about a different one.
  const double usual = std::min(belief.variance(), 2 * belief.noise);
  const auto deviationFor = [&](const Reach& reach) {
    return std::hypot(reach.ofMisses * reach.correction * std::sqrt(usual),
                      std::max(reach.correction, 1.0) * std::sqrt(belief.variance() - usual));
  };
  const double below = deviationFor(below_);
  const double above = deviationFor(above_);
  return {.median = Seconds{std::exp(std::clamp(belief.mean, -12.0, 22.0))},
          .spread = (below + above) / 2,
          .doubt = std::sqrt(belief.doubtVariance),
          .lean = (above - below) / (above + below),
          .meanOverMedian = isWild(belief) ? meanOverMedian_ : 1};
}

}  // namespace evenkeel
