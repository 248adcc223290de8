#include "base/system/clock.h"

#include <ctime>

namespace evenkeel {
namespace {

Seconds readClock(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return Seconds{static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9};
}

}  // namespace

Instant currentTime() {
  static const Seconds kBootDate = readClock(CLOCK_REALTIME) - readClock(CLOCK_BOOTTIME);
  return Instant{kBootDate + readClock(CLOCK_BOOTTIME)};
}

Seconds awakeTime() { return readClock(CLOCK_MONOTONIC); }

Seconds timeSinceBoot() { return readClock(CLOCK_BOOTTIME); }

void sleepFor(Seconds time) {
  const auto nanoseconds = static_cast<long long>(time.count() * 1e9);
  const timespec span{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  ::nanosleep(&span, nullptr);
}

}  // namespace evenkeel
