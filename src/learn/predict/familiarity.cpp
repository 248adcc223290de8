#include "learn/predict/familiarity.h"

#include <algorithm>
#include <cmath>

namespace evenkeel {
namespace {

constexpr std::size_t kValuesKept = 32;
constexpr std::size_t kMostPlaces = 2048;
/// Deviations in log time: for a new word where there has only ever been one, and for a factor of e in a
/// number.
constexpr double kDoubtOfWord = 0.5;
constexpr double kDoubtOfNumber = 0.5;

}  // namespace

void Familiarity::add(const CommandShape& shape) {
  ++runs_;
  if (values_.size() > kMostPlaces) *this = {};
  for (const auto& magnitude : shape.magnitudes) {
    Range& range =
        ranges_.try_emplace(magnitude.place, Range{magnitude.logValue, magnitude.logValue}).first->second;
    range = {std::min(range.least, magnitude.logValue), std::max(range.most, magnitude.logValue)};
  }
  for (const auto& label : shape.labels) {
    Values& values = values_[label.place];
    ++values.runs;
    if (std::find(values.first.begin(), values.first.end(), label.value) != values.first.end()) continue;
    ++values.misses;
    if (values.first.size() < kValuesKept) values.first.push_back(label.value);
  }
}

GrowthCurve::Height Familiarity::surpriseOf(const CommandShape& shape, const GrowthCurve& curve) const {
  GrowthCurve::Height surprise;
  for (const auto& magnitude : shape.magnitudes) {
    if (magnitude.sort != CommandShape::Magnitude::Sort::Number || magnitude.expectedSlope == 0) continue;
    const Range* range = rangeAt(magnitude.place);
    if (range == nullptr || curve.reads(magnitude.place)) continue;
    // A number that has varied, and that the curve has no use for, is unlikely to begin to matter.
    const double beyond = (magnitude.logValue - std::clamp(magnitude.logValue, range->least, range->most)) /
                          (1 + 4 * (range->most - range->least));
    surprise.value += magnitude.expectedSlope * beyond;
    surprise.variance += std::pow(kDoubtOfNumber * beyond, 2);
  }
  // A new word is the odder, the more often that place has repeated itself.
  double oddest = 0;
  for (const auto& label : shape.labels) {
    if (label.numeric) continue;
    const Values* values = valuesAt(label.place);
    if (values == nullptr) {
      if (label.source == CommandShape::Source::Text)
        oddest = std::max(oddest, 1 - 1 / static_cast<double>(runs_ + 1));
    } else if (values->first.size() < kValuesKept &&
               std::find(values->first.begin(), values->first.end(), label.value) == values->first.end()) {
      oddest = std::max(oddest, 1 - static_cast<double>(values->misses) / static_cast<double>(values->runs));
    }
  }
  surprise.variance += std::pow(kDoubtOfWord * oddest * oddest, 2);
  return surprise;
}

double Familiarity::distanceTo(const CommandShape& shape) const {
  double distance = 0;
  for (const auto& magnitude : shape.magnitudes) {
    const bool mayMatter = magnitude.expectedSlope > 0 || magnitude.source == CommandShape::Source::Ambient;
    const Range* range = mayMatter ? rangeAt(magnitude.place) : nullptr;
    if (range == nullptr || range->least == range->most) continue;
    distance = std::max({distance, magnitude.logValue - range->most, range->least - magnitude.logValue});
  }
  return distance;
}

const Familiarity::Range* Familiarity::rangeAt(Key place) const {
  const auto found = ranges_.find(place);
  return found == ranges_.end() ? nullptr : &found->second;
}

const Familiarity::Values* Familiarity::valuesAt(Key place) const {
  const auto found = values_.find(place);
  return found == values_.end() ? nullptr : &found->second;
}

}  // namespace evenkeel
