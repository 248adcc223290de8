#pragma once

#include <span>

namespace evenkeel {

/// Souza et al.'s Heterogeneity Level, and the four older measures that they compare it with.
struct Heterogeneity {
  double level = 0;  ///< The mean deviation from the mean, over the mean.
  double h1 = 0;     ///< The standard deviation of speed relative to the fastest.
  double h2 = 0;     ///< Its mean deviation.
  double h3 = 0;     ///< The mean shortfall from the fastest.
  double h4 = 0;     ///< The slowest's mean shortfall from the others.
};

/// Of speeds or sizes, never of times.
Heterogeneity heterogeneityOf(std::span<const double> speeds);

}  // namespace evenkeel
