#include "predict/vocabulary.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>
#include <utility>

namespace evenkeel {
namespace {

// A place with more values than this gets no weights for each kind, which would not fit.
constexpr std::size_t kFewValues = 64;
constexpr std::size_t kMostSlopesPerWord = 3;

constexpr Key kBend = keyOf("bend");
constexpr Key kRise = keyOf("rise");

/// Nothing at the centre, and a further slope beyond the knee: where the work outgrows a fixed start-up time.
double rise(double offset, double knee) {
  constexpr double kWidth = 0.5;
  const double atCentre = std::sqrt(kWidth * kWidth + knee * knee);
  return 3 * (std::sqrt(kWidth * kWidth + (offset - knee) * (offset - knee)) - atCentre +
              knee * offset / atCentre);
}

}  // namespace

Vocabulary::Vocabulary(std::span<const CommandShape* const> sample) {
  struct Usage {
    std::size_t count = 0;
    bool numeric = true;
    std::unordered_set<Key> values;
  };
  std::map<Key, Usage> usages;
  std::unordered_set<Key> commands;
  for (const CommandShape* shape : sample) {
    if (!commands.insert(shape->identity).second) continue;
    for (const auto& label : shape->labels) {
      Usage& usage = usages[label.place];
      ++usage.count;
      usage.numeric = usage.numeric && label.numeric;
      usage.values.insert(label.value);
    }
    for (const auto& magnitude : shape->magnitudes) {
      Range& range = magnitudes_[magnitude.place];
      const bool differs = range.count > 0 && magnitude.logValue != range.centre;
      if (differs && !std::exchange(range.varies, true)) readings_.push_back({magnitude.place, true});
      range.least = range.count > 0 ? std::min(range.least, magnitude.logValue) : magnitude.logValue;
      range.most = range.count > 0 ? std::max(range.most, magnitude.logValue) : magnitude.logValue;
      range.centre += (magnitude.logValue - range.centre) / ++range.count;
    }
  }
  for (const auto& [key, usage] : usages) {
    Place& place = places_[key];
    const std::size_t distinct = usage.values.size();
    place.fewValues = distinct <= kFewValues;
    if (distinct == 1 && usage.count == commands.size()) {
      place.onlyValue = *usage.values.begin();
      continue;
    }
    // Words get the benefit of the doubt: in a small sample even true settings rarely recur.
    place.setting = usage.numeric ? 2 * distinct <= usage.count : distinct <= 8 + usage.count * 2 / 3;
    if (place.setting) readings_.push_back({key, false});
  }
}

void Vocabulary::toggle(Reading reading) {
  bool& used = reading.magnitude ? magnitudes_.at(reading.place).used : places_.at(reading.place).setting;
  used = !used;
}

Terms Vocabulary::termsOf(const CommandShape& shape) const {
  Terms terms;
  terms.common.reserve(16);
  terms.perKind.reserve(8);
  terms.common.push_back({0, Effect::Level, 1});
  terms.perKind.push_back({1, Effect::Kind, 1});

  std::vector<Terms::Term> slopes;
  for (const auto& magnitude : shape.magnitudes) {
    const auto range = magnitudes_.find(magnitude.place);
    const double offset =
        range == magnitudes_.end() || !range->second.used ? 0 : magnitude.logValue - range->second.centre;
    if (std::abs(offset) < 1e-9) continue;
    terms.expected += magnitude.expectedSlope * offset;
    terms.common.push_back({magnitude.place, Effect::Slope, offset});
    // A hyperbola bends like a parabola near the data but extrapolates in a straight line.
    terms.common.push_back({mix(magnitude.place, kBend), Effect::Bend, std::sqrt(1 + offset * offset) - 1});
    terms.perKind.push_back({magnitude.place, Effect::SlopeOnKind, offset});
    if (const Range& seen = range->second; seen.varies) {
      const double risen = rise(offset, (seen.most - seen.centre) / 2);
      terms.common.push_back({mix(magnitude.place, kRise), Effect::Bend, risen});
      terms.perKind.push_back({mix(magnitude.place, kRise), Effect::Bend, risen / 2});
      terms.beyond += std::max({magnitude.logValue - seen.most, seen.least - magnitude.logValue, 0.0});
    }
    if (slopes.size() < kMostSlopesPerWord) slopes.push_back({magnitude.place, Effect::SlopeOfWord, offset});
    terms.neighbourhood += mix(magnitude.place, static_cast<Key>(std::lround(offset)));
  }

  for (const auto& label : shape.labels) {
    const auto found = places_.find(label.place);
    const Place place = found == places_.end() ? Place{.setting = true, .fewValues = true} : found->second;
    const bool novel = place.onlyValue && *place.onlyValue != label.value && !label.numeric;
    if (!place.setting && !novel) continue;
    const Key name = mix(label.place, label.value);
    terms.setup += name;
    terms.common.push_back({name, label.numeric ? Effect::Number : Effect::Word, 1});
    if (!place.fewValues) continue;
    terms.perKind.push_back({name, label.numeric ? Effect::NumberOnKind : Effect::WordOnKind, 1});
    if (label.numeric) continue;
    for (const auto& slope : slopes)
      terms.common.push_back({mix(name, slope.name), slope.effect, slope.value});
  }
  terms.neighbourhood = mix(terms.neighbourhood, terms.setup);
  return terms;
}

}  // namespace evenkeel
