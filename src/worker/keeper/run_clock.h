#pragma once

#include "base/system/clock.h"

namespace evenkeel {

/// Counts the time in which a job could work: not while it was paused, saved or resumed.
class RunClock {
 public:
  explicit RunClock(const Clock& clock) : clock_(clock) {}

  [[nodiscard]] Seconds elapsed() const { return clock_.awake() - zero_; }
  /// What has passed beyond that does not count.
  void setTo(Seconds elapsed) { zero_ = clock_.awake() - elapsed; }

 private:
  const Clock& clock_;
  Seconds zero_ = clock_.awake();
};

}  // namespace evenkeel
