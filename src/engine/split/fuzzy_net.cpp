#include "engine/split/fuzzy_net.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/domain/hash.h"
#include "base/domain/random.h"

namespace evenkeel {
namespace {

constexpr int kSteps = 12'000;
constexpr double kRate = 0.4;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

template <class Row>
double fire(const Row& weights, const Row& inputs) {
  return sigmoid(std::inner_product(weights.begin(), weights.end(), inputs.begin(), 0.0));
}

AbilityExample ruleOfThumb(Random& random) {
  AbilityExample example;
  std::generate(example.state.begin(), example.state.end(), [&] { return random.fraction(); });
  example.ability = example.state[0] / (1 + example.state[3]);
  return example;
}

}  // namespace

double FuzzyNet::membership(double value) { return sigmoid(15 * (value - 0.5)); }

FuzzyNet::FuzzyNet(std::span<const AbilityExample> examples) {
  Random random(1);
  for (auto& row : toHidden_) std::generate(row.begin(), row.end(), [&] { return random.fraction() - 0.5; });
  for (int step = 0; step < kSteps; ++step) {
    const bool recorded = !examples.empty() && step > kSteps / 3;
    train(recorded ? examples[random.below(examples.size())] : ruleOfThumb(random));
  }
}

FuzzyNet::Activity FuzzyNet::forward(const State& state) const {
  Activity activity;
  for (std::size_t i = 0; i < state.size(); ++i) {
    activity.truths[2 * i + 1] = membership(state[i]);
    activity.truths[2 * i] = 1 - activity.truths[2 * i + 1];
  }
  activity.truths.back() = activity.hidden.back() = 1;
  for (std::size_t h = 0; h < kHidden; ++h) activity.hidden[h] = fire(toHidden_[h], activity.truths);
  activity.lowAndHigh = {fire(toOutput_[0], activity.hidden), fire(toOutput_[1], activity.hidden)};
  return activity;
}

/// The weighted mean of the two sets' centres, which are 0 and 1.
double FuzzyNet::ability(const State& state) const {
  const auto [low, high] = forward(state).lowAndHigh;
  return high / (low + high);
}

void FuzzyNet::train(const AbilityExample& example) {
  const Activity activity = forward(example.state);
  std::array<double, kHidden + 1> blame{};
  for (std::size_t out = 0; out < 2; ++out) {
    const double error = activity.lowAndHigh[out] - (out == 0 ? 1 - example.ability : example.ability);
    for (std::size_t h = 0; h <= kHidden; ++h) {
      blame[h] += error * toOutput_[out][h];
      toOutput_[out][h] -= kRate * error * activity.hidden[h];
    }
  }
  for (std::size_t h = 0; h < kHidden; ++h) {
    const double slope = blame[h] * activity.hidden[h] * (1 - activity.hidden[h]);
    for (std::size_t i = 0; i <= kTruths; ++i) toHidden_[h][i] -= kRate * slope * activity.truths[i];
  }
}

}  // namespace evenkeel
