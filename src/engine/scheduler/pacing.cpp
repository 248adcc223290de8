#include "engine/scheduler/pacing.h"

#include <algorithm>

namespace evenkeel {
namespace {

constexpr Seconds kBetweenLooks{0.5};

Seconds restOfDelay(const World& world, const Batch& batch) {
  return batch.lastStart ? *batch.lastStart + batch.spec.pacing.delay - world.now : Seconds{};
}

}  // namespace

std::optional<std::string_view> pacingAgainst(const World& world, const Batch& batch, const Machine& host) {
  const Pacing& pacing = batch.spec.pacing;
  if (pacing.delay > Seconds{0} && restOfDelay(world, batch) > Seconds{0}) return "--delay";
  if (!pacing.watchesMachines()) return std::nullopt;
  double pinned = 0;
  double unpinned = 0;
  int own = 0;
  for (const DeviceId id : host.cpuDevices) {
    const DeviceState& state = world.fleet[id];
    if (!state.load.sampled) return "";
    if (state.load.latest.availableMemory.value_or(pacing.leastFreeMemory) < pacing.leastFreeMemory)
      return "--memfree";
    // Devices that name no CPUs all see the same run queue.
    state.device.cpus.empty() ? unpinned = std::max(unpinned, state.load.queueNow)
                              : pinned += state.load.queueNow;
    own += state.usedSlots;
  }
  const double load = std::round(std::max(pinned, unpinned)) + std::max(own, static_cast<int>(host.attempts));
  if (pacing.mostLoad > 0 && load >= pacing.mostLoad) return "--load";
  return std::nullopt;
}

Seconds nextPacedStart(const World& world, const Batch& batch) {
  if (!batch.mayStartJobs() || batch.inLine() == 0) return kForever;
  if (const Seconds rest = restOfDelay(world, batch); rest > Seconds{0}) return rest;
  return batch.spec.pacing.watchesMachines() ? kBetweenLooks : kForever;
}

void noteSuccess(Batch& batch, Seconds elapsed) {
  constexpr std::size_t kFewest = 3;
  constexpr std::size_t kMost = 1001;
  // Starting and reporting take time too, which is much for a job of a few milliseconds.
  constexpr Seconds kSlack{0.3};
  if (batch.spec.pacing.timeoutFactor == 0) return;
  batch.latestSuccesses.push_back(elapsed);
  if (batch.latestSuccesses.size() > kMost) batch.latestSuccesses.pop_front();
  if (batch.latestSuccesses.size() < kFewest) return;
  std::vector<Seconds> times(batch.latestSuccesses.begin(), batch.latestSuccesses.end());
  const auto median = times.begin() + std::ssize(times) / 2;
  std::nth_element(times.begin(), median, times.end());
  batch.relativeTimeout = *median * batch.spec.pacing.timeoutFactor + kSlack;
}

}  // namespace evenkeel
