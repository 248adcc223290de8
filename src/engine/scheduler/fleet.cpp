#include "engine/scheduler/fleet.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/domain/error.h"
#include "base/domain/text.h"

namespace evenkeel {

void Fleet::update(const Inventory& inventory, const std::string& machine) {
  const MachineId host = machineFor(machine);
  machines_[host.value].memory = inventory.memory;
  for (DeviceState& state : devices_) state.listed = state.listed && state.machine != host;
  const bool nativeGpus =
      std::any_of(inventory.devices.begin(), inventory.devices.end(), [](const Device& device) {
        return device.type == DeviceType::Gpu && device.vendor != GpuVendor::Other;
      });
  for (const Device& device : inventory.devices) {
    const std::string name = machine.empty() ? device.name : machine + "/" + device.name;
    DeviceState& state = devices_[findOrAdd(name, device.kind).value];
    state.device = device;
    state.device.name = name;
    state.kind = kindFor(device.kind);
    state.machine = host;
    state.listed = true;
    state.sidelined = nativeGpus && device.vendor == GpuVendor::Other;
  }
  setOnline(machine, machines_[host.value].online);
}

void Fleet::setOnline(const std::string& machine, bool online) {
  const MachineId host = machineFor(machine);
  machines_[host.value].online = online;
  for (DeviceId id; id.value < devices_.size(); ++id.value) {
    DeviceState& state = devices_[id.value];
    if (state.machine != host) continue;
    state.online = online && state.listed;
    noteRoom(id);
  }
}

MachineId Fleet::machineFor(const std::string& name) {
  const auto [entry, added] =
      machinesByName_.try_emplace(name, MachineId{static_cast<std::uint32_t>(machines_.size())});
  if (added) machines_.push_back({.name = name, .online = false});
  return entry->second;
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
    devices_.push_back({.device = {.name = name, .kind = kind},
                        .kind = kindFor(kind),
                        .machine = machineFor(machineOf(name)),
                        .listed = false,
                        .online = false});
  return entry->second;
}

std::optional<DeviceId> Fleet::find(std::string_view name) const {
  const auto found = byName_.find(name);
  return found == byName_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<DeviceId> Fleet::matching(const std::string& name) const {
  std::vector<std::string> names;
  std::vector<DeviceId> found;
  for (DeviceId id; id.value < devices_.size(); ++id.value) {
    if (!devices_[id.value].listed) continue;
    const Device& device = devices_[id.value].device;
    if (device.name == name) return {id};
    names.push_back(device.name);
    if (device.kind == name || (!name.empty() && machineOf(device.name) == name)) found.push_back(id);
  }
  if (!found.empty()) return found;
  throw Error(fmt::format("no device is named '{}'{}", printable(name, 60), suggestion(name, names)));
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
