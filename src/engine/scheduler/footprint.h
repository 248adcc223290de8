#pragma once

#include "engine/scheduler/fleet.h"

namespace evenkeel {

/// What a job takes on the device, going only by what was stated.
Footprint statedFootprint(const Fleet& fleet, DeviceId id, const Needs& needs);

/// Whether it would fit if the device's machine were idle. It does not count cards.
bool couldHold(const Fleet& fleet, DeviceId id, const Footprint& footprint);

/// The part of a device's own memory that one job takes.
inline Bytes memoryOn(const Device& device, const Footprint& footprint) {
  return device.type == DeviceType::Gpu ? footprint.gpuMemory : footprint.memory;
}

/// All the CPU slots that it takes on the machine.
inline int cpusOn(const Device& device, const Footprint& footprint) {
  return footprint.otherCpus + (device.type == DeviceType::Cpu ? footprint.slots : 0);
}

/// The most RAM that one job can have there; zero for no limit.
Bytes mostMemory(const Fleet& fleet, DeviceId id);
/// The video memory that other processes leave; zero for a CPU, and where it is not known.
Bytes mostGpuMemory(const DeviceState& state);

}  // namespace evenkeel
