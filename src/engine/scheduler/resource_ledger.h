#pragma once

#include <functional>
#include <memory>

#include "engine/scheduler/eligibility.h"

namespace evenkeel {

/// What an attempt holds, all on one machine.
struct Allocation {
  AttemptId attempt;
  std::vector<DeviceId> devices;
  Holding onEach;
  Bytes machineMemory;
};

/// The ResourceLedger's share of the world.
struct Resources {
  Fleet fleet;
  std::uint64_t fleetRevision = 0;  ///< Changes whenever the devices that some request may use may have.
  std::vector<int> claims;          ///< For each device, how many requests may use it.
};

/// Knows the devices, grants them and takes them back. It knows nothing of batches.
class ResourceLedger {
 public:
  explicit ResourceLedger(Resources& resources) : own_(resources) {}

  void setInventory(const Inventory& inventory, const std::string& machine);
  void changeMachine(const std::string& name, const std::function<void(Machine&)>& change);
  /// Resuming also ends a device's being set aside.
  void setDrained(DeviceId device, bool drained);
  void setAside(DeviceId device);
  DeviceId findOrAdd(const std::string& name, const std::string& kind) {
    return own_.fleet.findOrAdd(name, kind);
  }
  /// Returns whether it changes enough to matter to a plan.
  bool observeLoad(DeviceId id, Load load, Instant now);

  void grant(const Allocation& allocation);
  void takeBack(const Allocation& allocation);
  /// Room on one device for an attempt that is on its way there.
  void keep(DeviceId device, AttemptId attempt, const Holding& room) {
    own_.fleet.acquire(device, attempt, room);
  }
  void giveUp(DeviceId device, AttemptId attempt, const Holding& room) {
    own_.fleet.release(device, attempt, room);
  }
  /// For the machine's cache, and the speed of its link.
  void noteSent(DeviceId device, const StagedFiles& files) { own_.fleet.editHostOf(device).receive(files); }
  void noteTransfer(DeviceId device, Bytes size, Seconds time) {
    own_.fleet.editHostOf(device).noteTransfer(size, time);
  }

  /// Equal needs share an answer, until forgetClaims().
  std::shared_ptr<const Eligibility> eligibility(const Needs& needs);
  void claim(const Eligibility& eligibility, int requests);
  /// After the devices have changed.
  void forgetClaims();

 private:
  Resources& own_;
  std::vector<std::pair<Needs, std::shared_ptr<const Eligibility>>> eligibilities_;
};

}  // namespace evenkeel
