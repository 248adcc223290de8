#pragma once

#include <array>
#include <string>

namespace evenkeel {

/// A job and its device's load at its start, as the delay models see them.
struct Situation {
  /// The net's inputs. They are stored, so their order and scaling are a format.
  std::array<double, 10> inputs{};
  double yalbDelay = 1;

  /// By threads on the device, or by stalls on the machine.
  [[nodiscard]] bool loaded() const { return inputs[0] > 0.2 || inputs[2] > 0.4; }
};

/// How much longer a run took than it would have on the idle device.
struct DelayExample {
  std::string kind;
  Situation situation;
  double delay = 1;
};

}  // namespace evenkeel
