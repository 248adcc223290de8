// What other people's load, and measured power, mean for the devices and the attempts on them.
#include <algorithm>
#include <cmath>

#include "engine/scheduler/scheduler.h"

namespace evenkeel {
namespace {

/// Delays are planned with in steps of this ratio, so that a flicker does not remake every plan.
constexpr double kDelayStep = 1.25;
/// Shorter runs are mostly start-up, and fall between two samples.
constexpr Seconds kShortestTelling{0.1};
constexpr double kManyWaits = 100;
constexpr Seconds kShortestMetered{2};

double steppedDelay(double delay, double current) {
  const double steps = std::log(delay) / std::log(kDelayStep);
  const bool near = std::abs(steps - std::log(current) / std::log(kDelayStep)) < 0.8;
  return near ? current : std::pow(kDelayStep, std::round(steps));
}

/// Where the driver cannot tell, all that is new is ours, up to what our jobs have declared.
Bytes foreignMemory(const DeviceState& state, Bytes used, std::optional<Bytes> own) {
  if (own || state.attempts.empty()) return used - std::min(used, own.value_or(Bytes{}));
  const Bytes undeclared = state.usedMemory.value == 0 ? Bytes{} : used - std::min(used, state.usedMemory);
  return std::max(std::min(state.foreignMemory, used), undeclared);
}

}  // namespace

bool Scheduler::observeLoad(DeviceId id, Load load) {
  DeviceState& state = world_.fleet.edit(id);
  // A GPU's use cannot be split between us and others, so the last sample without us stands.
  if (state.device.type == DeviceType::Gpu && state.ranSinceSample) {
    load.runQueue = std::min(load.runQueue, state.load.latest.runQueue);
    load.use = std::min(load.use, state.load.latest.use);
  }
  state.ranSinceSample = !state.attempts.empty();
  const Instant before = state.load.sampled.value_or(world_.now);
  state.load.add(load, world_.now);

  const int own = std::max(state.usedSlots + state.overbookedSlots, 1);
  for (const AttemptId running : state.attempts) {
    Attempt& attempt = world_.attempts.at(running);
    if (attempt.devices[0] != id) continue;
    const Seconds span = world_.now - std::max(before, attempt.started);
    attempt.sampled += span;
    attempt.progress += span / sharingDelay(load.rivals(), own, load.cores);
    if (!load.power || before < attempt.started) continue;
    // Counted as if the device were full of such jobs, which is what active_watts means.
    const Watts idle = std::min(state.device.idleWatts, *load.power);
    attempt.metered += span;
    attempt.energy += Watts{idle.value + (*load.power - idle).value * state.device.slots /
                                             std::min(own, state.device.slots)} *
                      span;
  }

  const double delay =
      steppedDelay(sharingDelay(state.load.rivalsNow, state.device.slots, load.cores), state.delay);
  const Bytes foreign =
      load.gpuMemoryUsed ? foreignMemory(state, *load.gpuMemoryUsed, load.ownGpuMemory) : Bytes{};
  const Bytes moved = std::max(foreign, state.foreignMemory) - std::min(foreign, state.foreignMemory);
  if (delay == state.delay && moved.value <= state.device.memory.value / 100) return false;
  if (moved.value > state.device.memory.value / 100) {
    state.foreignMemory = foreign;
    ++world_.fleetRevision;
  }
  state.delay = delay;
  regroup();
  return true;
}

Seconds Scheduler::idleTimeOf(const Attempt& attempt, const AttemptResult& result) const {
  const DeviceState& state = world_.fleet[attempt.devices[0]];
  const Seconds unsampled = std::max(result.elapsed - attempt.sampled, Seconds{0});
  const double delayNow = sharingDelay(state.load.latest.rivals(), state.usedSlots + attempt.holding.slots,
                                       state.load.latest.cores);
  const Seconds progress = attempt.progress + unsampled / delayNow;
  if (progress <= Seconds{0}) return result.elapsed;
  const double delay = std::max((attempt.sampled + unsampled) / progress, 1.0);
  if (state.device.type == DeviceType::Gpu) return result.elapsed / delay;
  // Only the time spent on a processor was stretched, and the job took at least that long.
  const Seconds computing = std::min(result.cpuTime / attempt.holding.slots, result.elapsed);
  const Seconds estimate =
      std::max({result.elapsed - computing * (delay - 1), result.elapsed / delay, computing});
  // Under load each wait ends late by an amount that nothing shows, so what was known before stands.
  const bool waitsOften = static_cast<double>(result.waits) > kManyWaits * (1 + computing.count());
  if (!waitsOften || !attempt.situation || !attempt.situation->loaded()) return estimate;
  return std::clamp(attempt.idleTime, computing, estimate);
}

void Scheduler::learnDelay(const Attempt& attempt, const AttemptResult& result) {
  if (!attempt.situation || !result.succeeded() || attempt.idleTime < kShortestTelling ||
      result.compiling > Seconds{0})
    return;
  DelayExample example{world_.fleet[attempt.devices[0]].device.kind, *attempt.situation,
                       std::max(result.elapsed / attempt.idleTime, 1.0)};
  world_.delays.learn(example);
  effects_.emplace_back(effect::LearnedDelay{std::move(example)});
}

Watts Scheduler::meteredPower(const Attempt& attempt) {
  return {attempt.metered >= kShortestMetered ? attempt.energy.value / attempt.metered.count() : 0};
}

}  // namespace evenkeel
