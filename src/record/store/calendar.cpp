#include "record/store/calendar.h"

#include <algorithm>

namespace evenkeel {

Instant Calendar::now() const {
  if (epochs_.empty()) return clock_.date();
  const Epoch& last = epochs_.back();
  return last.boot == clock_.boot() ? last.origin + clock_.sinceBoot() : clock_.date() - last.shift;
}

Instant Calendar::dateOf(Instant time) const {
  const auto epoch =
      std::find_if(epochs_.rbegin(), epochs_.rend(), [&](const Epoch& e) { return e.since <= time; });
  return epoch == epochs_.rend() ? time : time + epoch->shift;
}

const Epoch* Calendar::update(Instant latest) {
  constexpr Seconds kLeastStep{1};
  constexpr Seconds kInstant{0.001};
  const Instant reading = now();
  const Instant time = std::max(reading, latest + kInstant);
  const Seconds shift = clock_.date() - time;
  if (!epochs_.empty() && epochs_.back().boot == clock_.boot() && time - reading < kLeastStep &&
      std::chrono::abs(shift - epochs_.back().shift) < kLeastStep)
    return nullptr;
  return &epochs_.emplace_back(Epoch{time, shift, clock_.boot(), time - clock_.sinceBoot()});
}

}  // namespace evenkeel
