#include "engine/scheduler/resource_ledger.h"

#include <algorithm>
#include <cmath>

#include "learn/predict/delay_models.h"

namespace evenkeel {
namespace {

constexpr std::size_t kEligibilitiesShared = 32;
/// Delays are planned with in steps of this ratio, so that a flicker does not remake every plan.
constexpr double kDelayStep = 1.25;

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

void ResourceLedger::setInventory(const Inventory& inventory, const std::string& machine) {
  own_.fleet.update(inventory, machine);
  ++own_.fleetRevision;
}

void ResourceLedger::changeMachine(const std::string& name, const std::function<void(Machine&)>& change) {
  Machine& machine = own_.fleet.machine(name);
  change(machine);
  own_.fleet.setOnline(name, machine.online);
  ++own_.fleetRevision;
}

void ResourceLedger::setDrained(DeviceId device, bool drained) {
  own_.fleet.setDrained(device, drained);
  if (!drained) own_.fleet.setAside(device, false);
  ++own_.fleetRevision;
}

void ResourceLedger::setAside(DeviceId device) {
  own_.fleet.setAside(device, true);
  ++own_.fleetRevision;
}

bool ResourceLedger::observeLoad(DeviceId id, Load load, Instant now) {
  DeviceState& state = own_.fleet.edit(id);
  // A GPU's use cannot be split between us and others, so the last sample without us stands.
  if (state.device.type == DeviceType::Gpu && state.ranSinceSample) {
    load.runQueue = std::min(load.runQueue, state.load.latest.runQueue);
    load.use = std::min(load.use, state.load.latest.use);
  }
  state.ranSinceSample = !state.attempts.empty();
  state.load.add(load, now);

  const double delay =
      steppedDelay(sharingDelay(state.load.rivalsNow, state.device.slots, load.cores), state.delay);
  const Bytes foreign =
      load.gpuMemoryUsed ? foreignMemory(state, *load.gpuMemoryUsed, load.ownGpuMemory) : Bytes{};
  const Bytes moved = std::max(foreign, state.foreignMemory) - std::min(foreign, state.foreignMemory);
  if (delay == state.delay && moved.value <= state.device.memory.value / 100) return false;
  if (moved.value > state.device.memory.value / 100) {
    state.foreignMemory = foreign;
    ++own_.fleetRevision;
  }
  state.delay = delay;
  return true;
}

void ResourceLedger::grant(const Allocation& allocation) {
  for (const DeviceId id : allocation.devices) own_.fleet.acquire(id, allocation.attempt, allocation.onEach);
  Machine& host = own_.fleet.editHostOf(allocation.devices[0]);
  host.usedMemory += allocation.machineMemory;
  ++host.attempts;
}

void ResourceLedger::takeBack(const Allocation& allocation) {
  for (const DeviceId id : allocation.devices) own_.fleet.release(id, allocation.attempt, allocation.onEach);
  Machine& host = own_.fleet.editHostOf(allocation.devices[0]);
  host.usedMemory -= allocation.machineMemory;
  --host.attempts;
}

std::shared_ptr<const Eligibility> ResourceLedger::eligibility(const Needs& needs) {
  for (const auto& [known, shared] : eligibilities_) {
    if (known == needs) return shared;
  }
  if (eligibilities_.size() == kEligibilitiesShared) eligibilities_.erase(eligibilities_.begin());
  return eligibilities_.emplace_back(needs, std::make_shared<Eligibility>(eligibilityFor(own_.fleet, needs)))
      .second;
}

void ResourceLedger::claim(const Eligibility& eligibility, int requests) {
  own_.claims.resize(own_.fleet.devices().size());
  for (const Pool& pool : eligibility.pools) {
    for (const DeviceId device : pool.devices) own_.claims[device.value] += requests;
  }
}

void ResourceLedger::forgetClaims() {
  eligibilities_.clear();
  own_.claims.clear();
}

}  // namespace evenkeel
