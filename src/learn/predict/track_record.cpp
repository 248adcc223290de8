#include "learn/predict/track_record.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "learn/predict/robust.h"

namespace evenkeel {
namespace {

/// In the order of Rule.
constexpr ByRule<double> kFirstWeights{{0.5, 0.1, 1, 0.4, 0.5, 0.2}};
constexpr double kLearningRate = 0.7;
/// A rule can fall only so far behind, and old runs fade, so it can come back when the work changes.
constexpr double kMostRegret = 10;
constexpr double kMostRegretPerRun = 3;
constexpr double kFading = 0.98;
/// How much a rule's record on the program's other tasks counts.
constexpr double kShareOfProgram = 0.3;
constexpr double kLeastWeight = 0.002;
constexpr std::size_t kMostTasks = 1024;

}  // namespace

ByRule<double> TrackRecord::weightsFor(Key task) const {
  const auto found = tasks_.find(task);
  ByRule<double> weights{};
  for (std::size_t rule = 0; rule < kRuleCount; ++rule) {
    const double own = found == tasks_.end() ? 0 : found->second.of[rule];
    weights[rule] = kFirstWeights[rule] * std::exp(-own - kShareOfProgram * program_.of[rule]);
  }
  const double most = *std::max_element(weights.begin(), weights.end());
  for (double& weight : std::span(weights).subspan(1)) weight = weight < kLeastWeight * most ? 0 : weight;
  return weights;
}

void TrackRecord::score(Key task, const Opinions& opinions, const Belief& blended, double logSeconds) {
  if (tasks_.size() == kMostTasks) tasks_.clear();
  Regrets& own = tasks_[task];
  const double miss = std::abs(logSeconds - blended.mean);
  own.usualMiss += (miss - own.usualMiss) / std::min(++own.runs, 20.0);
  const double unit =
      std::max((own.usualMiss + std::sqrt(blended.variance()) / kDeviationOverMeanDistance) / 2, 0.01);
  for (Regrets* regrets : {&own, &program_}) {
    for (std::size_t rule = 0; rule < kRuleCount; ++rule) {
      const double worse = opinions[rule] ? (std::abs(logSeconds - opinions[rule]->mean) - miss) / unit : 0;
      regrets->of[rule] = kFading * regrets->of[rule] +
                          kLearningRate * std::clamp(worse, -kMostRegretPerRun, kMostRegretPerRun);
    }
    const double least = *std::min_element(regrets->of.begin(), regrets->of.end());
    for (double& regret : regrets->of) regret = std::min(regret - least, kMostRegret);
  }
}

void TrackRecord::favourRegression() {
  tasks_.clear();
  program_.of.fill(kMostRegret);
  program_.of[Rule::Regression] = 0;
}

Belief blend(const Opinions& opinions, const ByRule<double>& weights) {
  ByRule<double> shares{};
  double total = 0;
  Belief blended;
  for (std::size_t rule = 0; rule < kRuleCount; ++rule) {
    if (!opinions[rule]) continue;
    total += shares[rule] = weights[rule] / opinions[rule]->variance();
    blended.mean += shares[rule] * opinions[rule]->mean;
  }
  blended.mean /= total;
  // Deviations are averaged, and not variances, or a rule that hardly counts would still set the range.
  double deviation = 0;
  for (std::size_t rule = 0; rule < kRuleCount; ++rule) {
    if (!opinions[rule]) continue;
    const double apart = opinions[rule]->mean - blended.mean;
    deviation += shares[rule] / total * std::sqrt(opinions[rule]->variance() + apart * apart);
    blended.noise += shares[rule] / total * opinions[rule]->noise;
  }
  blended.doubtVariance = std::max(deviation * deviation - blended.noise, blended.noise * 1e-3);
  return blended;
}

}  // namespace evenkeel
