#include "base/system/loop.h"

#include <algorithm>

namespace evenkeel {

void Loop::inSlices(std::function<bool()> step) {
  post([this, step = std::move(step)]() mutable {
    if (step()) inSlices(std::move(step));
  });
}

Timer::Timer(Loop& loop, Loop::Action action)
    : clock_(loop.clock()), alarm_(loop.makeAlarm([this, action = std::move(action)] {
        due_ = kForever;
        action();
      })) {}

void Timer::fireWithin(Seconds delay) {
  constexpr Seconds kLongest{86400};
  delay = std::clamp(delay, Seconds{0}, kLongest);
  const Seconds due = clock_.awake() + delay;
  if (due_ <= due) return;
  due_ = due;
  alarm_->ringIn(delay);
}

}  // namespace evenkeel
