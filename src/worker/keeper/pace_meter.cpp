#include "worker/keeper/pace_meter.h"

#include <algorithm>

#include "base/domain/environment.h"
#include "base/system/processes.h"

namespace evenkeel {
namespace {

bool hasCounters() {
  static const bool kAvailable = EventCounter::available(EventCounter::kInstructions);
  return kAvailable;
}

}  // namespace

PaceMeter::PaceMeter(const message::Launch& launch, const ProgramLink* link) : launch_(launch), link_(link) {
  if (link == nullptr && (launch.moving || hasCounters())) due_ = Seconds{launch.moving ? 0 : 1};
}

Pace PaceMeter::measure(Seconds elapsed) {
  Pace pace{.elapsed = elapsed, .counted = link_ != nullptr ? link_->counted() : Instructions{}};
  const auto processes = launch_.moving || !counter_ ? ownDescendants() : std::vector<pid_t>{};
  for (const pid_t process : processes) pace.memory += {statusField(process, "VmRSS", 10) << 10};
  // An emulator's own instructions say nothing about the job.
  if (hasCounters() && !counter_ && !valueIn(launch_.context.environment, "EVENKEEL_ISA"))
    counter_.emplace(EventCounter::kInstructions, processes);
  const std::uint64_t count = counter_ ? counter_->count() : pace.counted.value;
  if (lastTime_ > Seconds{0} && count > lastCount_)
    pace.rate = static_cast<double>(count - lastCount_) / (elapsed - lastTime_).count();
  lastCount_ = count;
  lastTime_ = elapsed;
  due_ = elapsed + std::clamp(elapsed / 4, Seconds{link_ != nullptr ? 0.1 : 1}, Seconds{10});
  return pace;
}

}  // namespace evenkeel
