#include "base/domain/features.h"

#include <fmt/core.h>

#include "base/domain/quantities.h"
#include "base/domain/text.h"

namespace evenkeel {

std::string FeatureValue::asText() const {
  return text.empty() && isNumber() ? fmt::format("{:.9g}", number) : text;
}

std::string packFeatures(const Features& features) {
  std::string packed;
  for (const auto& [name, value] : features)
    packed += fmt::format("{}\t{}\n", printable(name), printable(value.asText()));
  return packed;
}

Features unpackFeatures(std::string_view packed) {
  Features features;
  for (const std::string& line : split(packed, '\n')) {
    const std::size_t tab = line.find('\t');
    if (tab == std::string::npos) continue;
    FeatureValue& value = features[line.substr(0, tab)];
    value.text = line.substr(tab + 1);
    value.number = toNumber(value.text).value_or(value.number);
  }
  return features;
}

}  // namespace evenkeel
