#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/domain/features.h"

namespace evenkeel {

/// A run as the estimators see it.
struct Point {
  /// The scaled numbers, then the device's traits, then a 0 or 1 for each common word.
  std::vector<float> values;
  /// For each text column, the word's place in its list, or -1 for a new word.
  std::vector<std::int32_t> words;
  std::int32_t device = 0;
};

/// Turns features into a Point, as was done for the training runs.
struct Encoder {
  static constexpr std::size_t kTraits = 4;
  /// Only a column's commonest words get a value of their own.
  static constexpr std::size_t kFlaggedWords = 48;
  /// Devices that run the same programs alike have like traits. The first is the overall speed.
  using Traits = std::array<float, kTraits>;

  struct Number {
    std::string name;
    /// Above zero for a column that spans orders of magnitude, which is read as log(1 + |x| / knee).
    double knee = 0;
    double centre = 0;  ///< It also stands in for a missing value.
    double scale = 1;

    [[nodiscard]] double warped(double value) const;
  };
  struct Text {
    std::string name;
    std::vector<std::string> words;  ///< Commonest first.
  };

  [[nodiscard]] Point encode(const Features& features, std::size_t device) const;
  [[nodiscard]] std::optional<std::size_t> findDevice(std::string_view name) const;
  /// The column that each of a Point's values comes from.
  [[nodiscard]] std::vector<std::string> valueNames() const;

  std::vector<Number> numbers;
  std::vector<Text> texts;
  std::vector<std::string> devices;
  std::vector<Traits> traits;
};

}  // namespace evenkeel
