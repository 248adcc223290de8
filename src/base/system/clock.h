#pragma once

#include <string>

#include "base/domain/units.h"

namespace evenkeel {

/// Stands still while the machine is suspended, as jobs do.
Seconds awakeTime();
void sleepFor(Seconds time);

class Clock {
 public:
  virtual ~Clock() = default;

  /// As awakeTime().
  [[nodiscard]] virtual Seconds awake() const = 0;
  /// Goes on while the machine is suspended, as other machines' clocks do.
  [[nodiscard]] virtual Seconds sinceBoot() const = 0;
  /// It may be set, so no duration is measured with it.
  [[nodiscard]] virtual Instant date() const = 0;
  /// Differs after each boot.
  [[nodiscard]] virtual std::string boot() const = 0;
};

const Clock& systemClock();

}  // namespace evenkeel
