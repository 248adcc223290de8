#include "base/domain/heterogeneity.h"

#include <algorithm>
#include <cmath>

namespace evenkeel {

Heterogeneity heterogeneityOf(std::span<const double> speeds) {
  Heterogeneity result;
  const auto [slowest, fastest] = std::minmax_element(speeds.begin(), speeds.end());
  if (speeds.empty() || *slowest == *fastest) return result;
  const auto count = static_cast<double>(speeds.size());
  double mean = 0;
  for (const double speed : speeds) mean += speed / *fastest / count;
  for (const double speed : speeds) {
    const double deviation = speed / *fastest - mean;
    result.h1 += deviation * deviation / count;
    result.h2 += std::abs(deviation) / count;
    if (speed > *slowest) result.h4 += (1 - *slowest / speed) / count;
  }
  result.level = result.h2 / mean;
  result.h1 = std::sqrt(result.h1);
  result.h3 = 1 - mean;
  return result;
}

}  // namespace evenkeel
