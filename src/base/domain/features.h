#pragma once

#include <cmath>
#include <limits>
#include <map>
#include <string>
#include <string_view>

namespace evenkeel {

/// A number, a word, or neither where it is missing.
struct FeatureValue {
  double number = std::numeric_limits<double>::quiet_NaN();
  std::string text;

  [[nodiscard]] bool isNumber() const { return !std::isnan(number); }
  [[nodiscard]] std::string asText() const;
};

/// What a trained model is told about a run, by lower-case name.
using Features = std::map<std::string, FeatureValue>;

/// A compact form to keep with each job: a line for each feature, with a tab before its value. It is stored.
std::string packFeatures(const Features& features);
Features unpackFeatures(std::string_view packed);

}  // namespace evenkeel
