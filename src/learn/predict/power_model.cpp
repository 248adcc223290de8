#include "learn/predict/power_model.h"

#include <cmath>

namespace evenkeel {
namespace {

/// In the order of Effect.
constexpr Scales kPowerScales{
    {1.0, 0.7, 0.4, 0.15, 0.15, 0.05, 0.02, 0.01, 0.01, 0.01, 0.3, 0.15, 0.1, 0.05}};

}  // namespace

void PowerModel::observe(Terms terms, Key kind, Watts power) {
  if (!regression_) regression_.emplace(kPowerScales, Prior{.level = std::log(power.value)});
  terms.expected = 0;
  regression_->observe(terms, kind, std::log(power.value));
  kinds_.insert(kind);
}

void PowerModel::predict(const Terms& terms, std::span<const Key> kinds, std::span<Prediction> answers) {
  if (!regression_) return;
  std::vector<Belief> beliefs(kinds.size());
  regression_->believe(terms, kinds, beliefs);
  for (std::size_t k = 0; k < kinds.size(); ++k) {
    answers[k].powerLearned = kinds_.contains(kinds[k]);
    if (answers[k].powerLearned) answers[k].power = {std::exp(beliefs[k].mean - terms.expected)};
  }
}

}  // namespace evenkeel
