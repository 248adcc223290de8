#include "base/system/clock.h"

#include <ctime>

#include "base/system/files.h"

namespace evenkeel {
namespace {

Seconds readClock(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return Seconds{static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9};
}

class SystemClock : public Clock {
 public:
  [[nodiscard]] Seconds awake() const override { return awakeTime(); }
  [[nodiscard]] Seconds sinceBoot() const override { return readClock(CLOCK_BOOTTIME); }
  [[nodiscard]] Instant date() const override { return Instant{readClock(CLOCK_REALTIME)}; }
  [[nodiscard]] std::string boot() const override {
    static const std::string kBoot = tryReadFile("/proc/sys/kernel/random/boot_id").value_or("");
    return kBoot;
  }
};

}  // namespace

Seconds awakeTime() { return readClock(CLOCK_MONOTONIC); }

void sleepFor(Seconds time) {
  const auto nanoseconds = static_cast<long long>(time.count() * 1e9);
  const timespec span{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  ::nanosleep(&span, nullptr);
}

const Clock& systemClock() {
  static const SystemClock kClock;
  return kClock;
}

}  // namespace evenkeel
