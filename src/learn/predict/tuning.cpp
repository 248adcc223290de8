#include "learn/predict/tuning.h"

#include <algorithm>
#include <bitset>
#include <cmath>

namespace evenkeel {
namespace {

constexpr std::size_t kLatestRuns = 320;
constexpr std::size_t kMostToggles = 10;
constexpr double kStep = 1.8;
constexpr double kFineStep = 1.2;
constexpr double kLeastDeviation = 0.01;
// How much better, in log-likelihood, the runs must fit before a reading is toggled.
constexpr double kCostOfToggling = 2;

class Tuner {
 public:
  Tuner(std::span<const Observation> history, const Prior& prior) : prior_(prior) {
    for (const Observation& run : history.last(std::min(history.size(), kLatestRuns))) {
      if (!run.lowerBound) runs_.push_back(&run);
    }
  }

  void read(const Vocabulary& vocabulary) {
    terms_.clear();
    for (const Observation* run : runs_) {
      terms_.push_back(vocabulary.termsOf(*run->shape));
      for (const auto& term : terms_.back().common) used_.set(static_cast<std::size_t>(term.effect));
      for (const auto& term : terms_.back().perKind) used_.set(static_cast<std::size_t>(term.effect));
    }
  }

  /// The log posterior of the scales: each run is predicted from those before it.
  [[nodiscard]] double score(const Scales& scales) const {
    constexpr double kDegreesOfFreedom = 8;
    Regression model(scales, prior_);
    double sum = 0;
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      const Belief belief = model.observe(terms_[i], runs_[i]->kind, runs_[i]->logSeconds);
      const double miss = runs_[i]->logSeconds - belief.mean;
      sum -= std::log(belief.variance()) / 2 +
             (kDegreesOfFreedom + 1) / 2 * std::log1p(miss * miss / belief.variance() / kDegreesOfFreedom);
    }
    for (std::size_t effect = 0; effect < kEffectCount; ++effect) {
      sum -= std::pow(std::log(scales.deviations[effect] / Scales{}.deviations[effect]), 2) / 2;
    }
    return sum;
  }

  [[nodiscard]] bool matters(Effect effect) const {
    if (effect == Effect::Level || effect == Effect::Slope) return false;
    if (effect == Effect::Setup || effect == Effect::SetupOnKind)
      return matters(Effect::Word) || matters(Effect::Number);
    return effect == Effect::Noise || used_.test(static_cast<std::size_t>(effect));
  }

  /// Steps one scale up or down for as long as that helps.
  void climb(std::size_t effect, double step, int mostSteps, Scales& scales, double& best) const {
    for (const double factor : {1 / step, step}) {
      int steps = 0;
      for (; steps < mostSteps; ++steps) {
        Scales trial = scales;
        trial.deviations[effect] *= factor;
        if (trial.deviations[effect] < kLeastDeviation) break;
        const double trialScore = score(trial);
        if (trialScore <= best) break;
        best = trialScore;
        scales = trial;
      }
      if (steps > 0) return;
    }
  }

 private:
  const Prior& prior_;
  std::vector<const Observation*> runs_;
  std::vector<Terms> terms_;
  std::bitset<kEffectCount> used_;
};

}  // namespace

void tune(std::span<const Observation> history, const Prior& prior, int rounds, Scales& scales,
          Vocabulary& vocabulary) {
  Tuner tuner(history, prior);
  tuner.read(vocabulary);
  double best = tuner.score(scales);
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t effect = kEffectCount; effect-- > 0;) {
      const bool noise = static_cast<Effect>(effect) == Effect::Noise;
      if (tuner.matters(static_cast<Effect>(effect))) tuner.climb(effect, kStep, noise ? 4 : 1, scales, best);
    }
  }
  tuner.climb(static_cast<std::size_t>(Effect::Noise), kFineStep, 2, scales, best);
  const std::vector<Vocabulary::Reading>& readings = vocabulary.readings();
  for (std::size_t i = 0; i < std::min(readings.size(), kMostToggles); ++i) {
    vocabulary.toggle(readings[i]);
    tuner.read(vocabulary);
    const double without = tuner.score(scales);
    if (without > best + kCostOfToggling) {
      best = without;
    } else {
      vocabulary.toggle(readings[i]);
    }
  }
}

}  // namespace evenkeel
