#include "engine/scheduler/lanes.h"

#include <algorithm>

namespace evenkeel {

Seconds costOfSharing(int sharers, Seconds time) {
  constexpr double kMost = 0.9;
  return sharers == 0 ? Seconds{0} : time * kMost * sharers / (sharers + 1);
}

int sharersOn(const DeviceState& device) {
  return device.device.type == DeviceType::Gpu ? static_cast<int>(device.attempts.size()) : 0;
}

void addLanes(const World& world, const Batch& batch, DeviceId device, std::vector<Lane>& lanes) {
  const DeviceState& state = world.fleet[device];
  const Eligibility& eligibility = *batch.eligibility;
  const Needs& needs = batch.spec.needs;
  const auto memoryNeeded =
      static_cast<double>(state.device.memory.value > 0 ? memoryNeededOn(state.device, needs).value : 0);
  int slots = eligibility.places[device.value].slots;
  auto memory =
      static_cast<double>(state.device.memory.value) - static_cast<double>(state.foreignMemory.value);

  std::vector<std::pair<Seconds, Holding>> releases;
  for (const AttemptId id : state.attempts) {
    const Attempt& attempt = world.attempts.at(id);
    const bool arriving =
        attempt.pendingMove && attempt.pendingMove->kept && attempt.pendingMove->to == device;
    Holding holding = arriving ? *attempt.pendingMove->kept : attempt.holding;
    if (attempt.job.batch != batch.id && (holding.overbooked || ignoresOthers(needs, state.device)))
      holding.slots = 0;
    slots -= holding.slots;
    memory -= static_cast<double>(holding.memory.value);
    releases.emplace_back(arriving ? attempt.pendingMove->timeThere : world.remaining(attempt), holding);
  }
  std::sort(releases.begin(), releases.end(), [](const auto& a, const auto& b) { return a.first < b.first; });

  const auto fill = [&](Seconds time) {
    for (; slots >= needs.slots && (memoryNeeded == 0 || memory >= memoryNeeded); slots -= needs.slots) {
      memory -= memoryNeeded;
      lanes.push_back({device, eligibility.poolOf(device), time});
    }
  };
  const std::size_t first = lanes.size();
  fill(Seconds{0});
  for (std::size_t lane = first; lane < lanes.size() && state.device.type == DeviceType::Gpu; ++lane)
    lanes[lane].sharers = sharersOn(state) + static_cast<int>(lane - first);
  for (const auto& [time, holding] : releases) {
    slots += holding.slots;
    memory += static_cast<double>(holding.memory.value);
    fill(time);
  }
}

std::vector<Lane> lanesOf(const World& world, const Batch& batch) {
  std::vector<Lane> lanes;
  for (const Pool& pool : batch.pools()) {
    for (const DeviceId device : pool.devices) addLanes(world, batch, device, lanes);
  }
  return lanes;
}

void keepBestLanes(std::vector<Lane>& lanes, std::size_t count, std::size_t jobs,
                   std::span<const Seconds> typical) {
  if (lanes.size() <= count || count == 0) return;
  const double turns = std::max(1.0, static_cast<double>(jobs) / static_cast<double>(count));
  const auto end = [&](const Lane& lane) { return lane.freeIn + turns * typical[lane.pool]; };
  std::stable_sort(lanes.begin(), lanes.end(), [&](const Lane& a, const Lane& b) { return end(a) < end(b); });
  lanes.resize(count);
}

}  // namespace evenkeel
