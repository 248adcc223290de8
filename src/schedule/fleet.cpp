#include "schedule/fleet.h"

#include <algorithm>

namespace evenkeel {

void Fleet::update(const Inventory& inventory) {
  memory_ = inventory.memory;
  for (DeviceState& state : devices_) state.online = false;
  withFreeSlots_.clear();
  const bool nativeGpus =
      std::any_of(inventory.devices.begin(), inventory.devices.end(), [](const Device& device) {
        return device.type == DeviceType::Gpu && device.vendor != GpuVendor::Other;
      });
  for (const Device& device : inventory.devices) {
    const DeviceId id = findOrAdd(device.name, device.kind);
    DeviceState& state = devices_[id.value];
    state.device = device;
    state.kind = kindFor(device.kind);
    state.online = true;
    state.sidelined = nativeGpus && device.vendor == GpuVendor::Other;
    noteRoom(id);
  }
}

KindId Fleet::kindFor(const std::string& name) {
  const auto index = std::find(kinds_.begin(), kinds_.end(), name) - kinds_.begin();
  if (static_cast<std::size_t>(index) == kinds_.size()) kinds_.push_back(name);
  return {static_cast<std::uint32_t>(index)};
}

DeviceId Fleet::findOrAdd(const std::string& name, const std::string& kind) {
  const auto [entry, added] =
      byName_.try_emplace(name, DeviceId{static_cast<std::uint32_t>(devices_.size())});
  if (added)
    devices_.push_back({.device = {.name = name, .kind = kind}, .kind = kindFor(kind), .online = false});
  return entry->second;
}

std::optional<DeviceId> Fleet::find(std::string_view name) const {
  const auto found = byName_.find(name);
  return found == byName_.end() ? std::nullopt : std::optional(found->second);
}

void Fleet::acquire(DeviceId id, AttemptId attempt, const Holding& holding) {
  DeviceState& state = devices_.at(id.value);
  (holding.overbooked ? state.overbookedSlots : state.usedSlots) += holding.slots;
  state.usedMemory += holding.memory;
  state.attempts.push_back(attempt);
  state.ranSinceSample = true;
  noteRoom(id);
}

void Fleet::release(DeviceId id, AttemptId attempt, const Holding& holding) {
  DeviceState& state = devices_.at(id.value);
  (holding.overbooked ? state.overbookedSlots : state.usedSlots) -= holding.slots;
  state.usedMemory -= holding.memory;
  std::erase(state.attempts, attempt);
  noteRoom(id);
}

void Fleet::noteRoom(DeviceId id) {
  const DeviceState& state = devices_[id.value];
  if (state.online && state.usedSlots < state.device.slots) {
    withFreeSlots_.insert(id);
  } else {
    withFreeSlots_.erase(id);
  }
}

}  // namespace evenkeel
