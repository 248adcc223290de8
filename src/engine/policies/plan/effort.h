#pragma once

#include <algorithm>
#include <cstddef>

#include "base/domain/units.h"

namespace evenkeel {

/// Rations planning. It is counted in steps, never timed, so that a run can be replayed exactly.
/// A step is one move looked at: about ten nanoseconds on a desktop.
class Effort {
 public:
  static constexpr double kStepsPerSecond = 1e8;

  /// Predicting and sorting that many jobs.
  static double toPlan(std::size_t jobs, std::size_t pools, std::size_t lanes) {
    return 3000 + static_cast<double>(jobs) * (350 + 60 * static_cast<double>(pools)) +
           100 * static_cast<double>(lanes);
  }

  /// Each job pays for planning with 2% of the time between two starts, so short jobs pay little.
  /// A batch of long jobs is not worth more than a few seconds in all, unless it is very large.
  void earn(Seconds betweenStarts, std::size_t batchSize) {
    const double most = std::max(4e3, 3e8 / static_cast<double>(batchSize));
    balance_ += std::clamp(0.02 * betweenStarts.count() * kStepsPerSecond, 1000.0, most);
  }

  void spend(double steps) { balance_ -= steps; }
  [[nodiscard]] double balance() const { return balance_; }

 private:
  double balance_ = 0;
};

}  // namespace evenkeel
