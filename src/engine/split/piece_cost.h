#pragma once

#include <cstdint>

#include "base/domain/units.h"

namespace evenkeel {

/// What a piece costs one worker: a start-up, and a time for each unit.
struct PieceCost {
  [[nodiscard]] bool known() const { return perUnit > Seconds{0}; }
  [[nodiscard]] Seconds of(double units) const { return startUp + perUnit * units; }
  /// The start-up shows between a piece and a much larger one after it. The rate follows the latest pieces.
  void observe(double units, Seconds time);

  Seconds startUp{};
  Seconds perUnit{};
  double largest = 0;  ///< The most units that the estimate has been tried on.
  double lastUnits = 0;
  Seconds lastTime{};
};

}  // namespace evenkeel
