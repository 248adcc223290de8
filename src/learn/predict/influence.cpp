#include "learn/predict/influence.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace evenkeel {
namespace {

using Standing = Explanation::Standing;

constexpr std::size_t kValuesTried = 8;

double spanOf(const std::vector<double>& logTimes) {
  const auto [least, most] = std::minmax_element(logTimes.begin(), logTimes.end());
  return logTimes.empty() ? 1 : std::exp(*most - *least);
}

}  // namespace

std::vector<Explanation::Part> influencesOn(const CommandShape& shape, const Familiarity& familiarity,
                                            const std::function<double(const CommandShape&)>& logTimeOf) {
  std::map<Key, Explanation::Part> parts;
  for (std::size_t at = 0; at < shape.labels.size(); ++at) {
    const auto& label = shape.labels[at];
    Explanation::Part& part = parts[label.place] = {label.place, Standing::New};
    const Familiarity::Values* values = familiarity.valuesAt(label.place);
    if (values == nullptr) continue;
    const bool sometimesAbsent =
        label.source == CommandShape::Source::Text && values->runs < familiarity.runs();
    const bool seen =
        std::find(values->first.begin(), values->first.end(), label.value) != values->first.end();
    if (values->first.size() == 1 && !sometimesAbsent) {
      if (seen) part.standing = Standing::NeverVaried;
      continue;
    }
    if (seen || label.numeric || 2 * values->misses > values->runs) part.standing = Standing::Varied;
    CommandShape other = shape;
    std::vector<double> logTimes;
    for (const Key value : std::span(values->first).first(std::min(values->first.size(), kValuesTried))) {
      other.labels[at].value = value;
      // A subcommand also chooses the trend.
      if (mix(0, label.value) == shape.subcommand) other.subcommand = mix(0, value);
      logTimes.push_back(logTimeOf(other));
    }
    other.labels.erase(other.labels.begin() + static_cast<std::ptrdiff_t>(at));
    if (values->first.size() == 1) logTimes.push_back(logTimeOf(other));
    part.span = spanOf(logTimes);
  }
  for (std::size_t at = 0; at < shape.magnitudes.size(); ++at) {
    const auto& magnitude = shape.magnitudes[at];
    const Familiarity::Range* range = familiarity.rangeAt(magnitude.place);
    Explanation::Part& part =
        parts.try_emplace(magnitude.place, Explanation::Part{magnitude.place}).first->second;
    if (range == nullptr) {
      part.standing = Standing::New;
      continue;
    }
    if (magnitude.sort != CommandShape::Magnitude::Sort::DigitsInWord)
      part.beyond = std::exp(magnitude.logValue - std::clamp(magnitude.logValue, range->least, range->most));
    if (range->most == range->least) continue;
    part.standing = Standing::Varied;
    CommandShape other = shape;
    std::vector<double> logTimes;
    for (const double logValue : {range->least, range->most}) {
      other.magnitudes[at].logValue = logValue;
      logTimes.push_back(logTimeOf(other));
    }
    part.span = std::max(part.span, spanOf(logTimes));
  }
  std::vector<Explanation::Part> list;
  list.reserve(parts.size());
  for (const auto& [place, part] : parts) list.push_back(part);
  return list;
}

}  // namespace evenkeel
