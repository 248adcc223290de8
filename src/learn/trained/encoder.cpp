#include "learn/trained/encoder.h"

#include <algorithm>

#include "base/domain/text.h"

namespace evenkeel {

double Encoder::Number::warped(double value) const {
  return knee > 0 ? std::copysign(std::log1p(std::abs(value) / knee), value) : value;
}

Point Encoder::encode(const Features& features, std::size_t device) const {
  constexpr double kFarthest = 1e6;
  Point point{.device = static_cast<std::int32_t>(device)};
  for (const Number& column : numbers) {
    const auto found = features.find(column.name);
    const bool given = found != features.end() && found->second.isNumber();
    const double value = given ? (column.warped(found->second.number) - column.centre) / column.scale : 0;
    point.values.push_back(static_cast<float>(std::clamp(value, -kFarthest, kFarthest)));
  }
  point.values.insert(point.values.end(), traits[device].begin(), traits[device].end());
  for (const Text& column : texts) {
    const auto found = features.find(column.name);
    const auto word = std::find(column.words.begin(), column.words.end(),
                                found == features.end() ? "" : found->second.asText());
    point.words.push_back(
        word == column.words.end() ? -1 : static_cast<std::int32_t>(word - column.words.begin()));
    for (std::size_t flag = 0; flag < std::min(column.words.size(), kFlaggedWords); ++flag)
      point.values.push_back(point.words.back() == static_cast<std::int32_t>(flag) ? 1 : 0);
  }
  return point;
}

std::optional<std::size_t> Encoder::findDevice(std::string_view name) const {
  const auto found = std::find(devices.begin(), devices.end(), name);
  return found == devices.end() ? std::nullopt : std::optional<std::size_t>(found - devices.begin());
}

std::vector<std::string> Encoder::valueNames() const {
  std::vector<std::string> names;
  names.reserve(numbers.size());
  for (const Number& column : numbers) names.push_back(column.name);
  names.insert(names.end(), kTraits, "device");
  for (const Text& column : texts)
    names.insert(names.end(), std::min(column.words.size(), kFlaggedWords), column.name);
  return names;
}

}  // namespace evenkeel
