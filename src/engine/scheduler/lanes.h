#pragma once

#include <vector>

#include "engine/scheduler/world.h"

namespace evenkeel {

/// Room for one job of a batch at a time.
struct Lane {
  DeviceId device;
  int pool = 0;
  Seconds freeIn{};
  int sharers = 0;  ///< How many jobs it would join on a GPU, if it is free now.
};

/// What a job of that time is taken to lose by joining others on a GPU. It is less than waiting for them.
Seconds costOfSharing(int sharers, Seconds time);
/// How many jobs one that starts on the device now would join. Slots of a CPU are cores of their own.
int sharersOn(const DeviceState& device);

/// Appends the device's lanes, earliest first, going by the predictions for what runs there.
void addLanes(const World& world, const Batch& batch, DeviceId device, const Footprint& footprint,
              std::vector<Lane>& lanes);
/// The same for the batch's smallest job.
void addLanes(const World& world, const Batch& batch, DeviceId device, std::vector<Lane>& lanes);
/// Until the device has room for such a job. It does not count cards, or what other devices hold.
Seconds timeUntilRoom(const World& world, const Batch& batch, DeviceId device, const Footprint& footprint);
/// The lanes of all the batch's devices. Under --gpus, a lane is that many cards. -j, and the machine's RAM
/// and CPUs, may allow fewer to be used.
std::vector<Lane> lanesOf(const World& world, const Batch& batch);

/// Keeps the `count` lanes that would get through `jobs` jobs soonest, given each pool's typical time.
void keepBestLanes(std::vector<Lane>& lanes, std::size_t count, std::size_t jobs,
                   std::span<const Seconds> typical);

}  // namespace evenkeel
