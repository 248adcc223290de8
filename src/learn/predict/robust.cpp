#include "learn/predict/robust.h"

#include <algorithm>
#include <cmath>

namespace evenkeel {

double robustCentre(std::span<Weighted> values) {
  // In distances from the median to the nearest half of the weight.
  constexpr double kReach = 4;
  std::sort(values.begin(), values.end(),
            [](const Weighted& a, const Weighted& b) { return a.value < b.value; });
  double half = 0;
  for (const Weighted& entry : values) half += entry.weight * (0.5 + 1e-9);

  std::size_t middle = 0;
  for (double below = values[0].weight; below < half && middle + 1 < values.size();)
    below += values[++middle].weight;
  const double median = values[middle].value;
  double radius = 0;
  double inside = values[middle].weight;
  for (std::size_t low = middle, high = middle + 1; inside < half && high - low < values.size();) {
    const bool down =
        high == values.size() || (low > 0 && median - values[low - 1].value < values[high].value - median);
    const Weighted& next = down ? values[--low] : values[high++];
    radius = std::abs(next.value - median);
    inside += next.weight;
  }

  double sum = 0;
  double weight = 0;
  for (const Weighted& entry : values) {
    if (std::abs(entry.value - median) > kReach * radius) continue;
    sum += entry.weight * entry.value;
    weight += entry.weight;
  }
  return weight > 0 ? sum / weight : median;
}

}  // namespace evenkeel
