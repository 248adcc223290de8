#include "learn/predict/pace_model.h"

#include <cmath>

namespace evenkeel {
namespace {

constexpr Key kAllFamilies = 1;
constexpr std::size_t kMostRates = 100'000;

}  // namespace

void PaceModel::learn(const PaceExample& example) {
  examples_.push_back(example);
  if (examples_.size() > PaceExample::kKept) examples_.pop_front();
}

void PaceModel::observe(Key family, std::string_view kind, double rate) {
  if (logRates_.size() > kMostRates) logRates_.clear();
  for (const Key group : {family, kAllFamilies}) {
    double& usual = logRates_.try_emplace(mix(group, keyOf(kind)), std::log(rate)).first->second;
    usual += (std::log(rate) - usual) / 8;
  }
}

std::optional<double> PaceModel::rateOf(Key family, std::string_view kind) const {
  const auto found = logRates_.find(mix(family, keyOf(kind)));
  return found == logRates_.end() ? std::nullopt : std::optional(std::exp(found->second));
}

std::optional<double> PaceModel::slowdown(Key family, std::string_view from, std::string_view to,
                                          std::optional<double> own) const {
  if (hasSeen(family, from) && hasSeen(family, to)) return *rateOf(family, from) / *rateOf(family, to);
  const std::optional<double> usualHere = rateOf(kAllFamilies, from);
  const std::optional<double> usualThere = rateOf(kAllFamilies, to);
  if (!own && !usualHere) return std::nullopt;
  const double rate = own ? *own : rateOf(family, from).value_or(*usualHere);
  // A straight line through the logarithms, held level until the rates differ.
  constexpr double kRidge = 0.3;
  double count = 0;
  double x = 0;
  double y = 0;
  double xx = 0;
  double xy = 0;
  for (const PaceExample& example : examples_) {
    const bool forward = example.from == from && example.to == to;
    if (!forward && (example.from != to || example.to != from)) continue;
    const double offset = std::log((forward ? example.rateFrom : example.rateTo) / rate);
    const double slowed = std::log(example.rateFrom / example.rateTo) * (forward ? 1 : -1);
    ++count;
    x += offset;
    y += slowed;
    xx += offset * offset;
    xy += offset * slowed;
  }
  if (count > 0) return std::exp((y - x * (xy - x * y / count) / (xx - x * x / count + kRidge)) / count);
  if (!usualHere || !usualThere) return std::nullopt;
  // With no line yet, it is taken to lie halfway between equal rates and equal slowdowns.
  return *usualHere / *usualThere *
         std::sqrt(rate / *usualHere * *usualThere / rateOf(family, to).value_or(*usualThere));
}

}  // namespace evenkeel
