#include "engine/split/piece_cost.h"

#include <algorithm>

namespace evenkeel {

void PieceCost::observe(double units, Seconds time) {
  constexpr double kMuchLarger = 3;
  constexpr double kSuddenChange = 1.4;
  time = std::max(time, Seconds{1e-7});
  const bool growing = lastUnits > 0 && units >= kMuchLarger * lastUnits && units > largest;
  if (growing) {
    // A smaller piece that took longer had a one-time cost, such as a compilation.
    const Seconds slope = std::max(time - lastTime, Seconds{0}) / (units - lastUnits);
    startUp = time < 0.8 * lastTime ? Seconds{0} : std::max(lastTime - slope * lastUnits, Seconds{0});
  }
  startUp = std::min(startUp, time);
  const Seconds measured = std::max(time - startUp, time / 20) / units;
  const bool sudden = measured > kSuddenChange * perUnit || kSuddenChange * measured < perUnit;
  if (!known() || growing) {
    perUnit = measured;
  } else if (time > 1.5 * startUp || units >= largest) {
    perUnit = sudden ? measured : (measured + perUnit) / 2;
  }
  largest = std::max(largest, units);
  lastUnits = units;
  lastTime = time;
}

}  // namespace evenkeel
