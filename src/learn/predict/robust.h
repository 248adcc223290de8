#pragma once

#include <span>

namespace evenkeel {

/// For a Gaussian.
inline constexpr double kDeviationOverMeanDistance = 1.25;

struct Weighted {
  double value = 0;
  double weight = 1;
};

/// The mean of the values near their median: as steady as a mean where they scatter evenly, but it ignores
/// freaks, and of two clusters it picks the heavier. It reorders the values, which must not be empty.
double robustCentre(std::span<Weighted> values);

}  // namespace evenkeel
