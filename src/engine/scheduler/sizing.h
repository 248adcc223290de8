#pragma once

#include "engine/scheduler/world.h"

namespace evenkeel {

/// Works out what one job would take on each device: what was stated, and beyond that what has been learned.
class Sizing {
 public:
  Sizing(const World& world, const Batch& batch, JobNumber job);
  Sizing(const Sizing&) = delete;
  Sizing& operator=(const Sizing&) = delete;

  [[nodiscard]] Footprint stated(DeviceId device) const {
    return statedFootprint(world_.fleet, device, needs_);
  }
  /// `prediction` is for the device's pool. What is learned never comes to more than the device has.
  [[nodiscard]] Footprint on(DeviceId device, const Prediction& prediction) const;
  /// Rules out the pools that are too small, and tells for the others how many lanes it takes.
  void fit(std::span<Prediction> answers) const;
  /// The devices that it is kept from, with the causes; empty if there are none.
  [[nodiscard]] std::string leftOut(std::span<const Prediction> answers) const;

 private:
  /// What it is expected to need, with no margin.
  [[nodiscard]] MemoryFloor likely(const Prediction& prediction) const;
  /// The card that limits the job if that device leads it: itself, or the smallest of the best companions.
  /// Null if there are too few.
  [[nodiscard]] const DeviceState* tightestCard(DeviceId device) const;
  /// The share of that which the device has, and 1 if it has all.
  [[nodiscard]] double shareHeld(DeviceId device, const Prediction& prediction) const;
  void addCores(DeviceId device, double cores, Footprint& footprint) const;
  void addMemory(DeviceId device, const Prediction& prediction, Footprint& footprint) const;
  [[nodiscard]] double lanesTaken(DeviceId device, const Footprint& footprint) const;

  const World& world_;
  const Batch& batch_;
  JobNumber job_;
  Needs scratch_;
  const Needs& needs_;
  MemoryFloor floor_;
};

}  // namespace evenkeel
