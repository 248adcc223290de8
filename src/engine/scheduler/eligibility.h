#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/scheduler/fleet.h"

namespace evenkeel {

/// Devices that are interchangeable for one batch.
struct Pool {
  KindId kind;
  int variant = 0;  ///< Which of a job's commands runs here.
  int width = 1;    ///< Slots times GPUs that a job takes here.
  int lanes = 0;    ///< How many jobs can run at once.
  std::vector<DeviceId> devices;
  double delay = 1;  ///< Devices of one kind under different loads are in different pools.
  MachineId machine;
};

/// Where the jobs of a batch may run at present.
struct Eligibility {
  static constexpr int kNoPool = -1;
  struct Place {
    int pool = kNoPool;
    int slots = 0;  ///< Above the device's own when -j overbooks it.
  };

  std::vector<Pool> pools;
  std::vector<Place> places;  ///< For every device of the fleet.
  bool overbooks = false;
  int mostAtOnce = 0;

  [[nodiscard]] int poolOf(DeviceId device) const {
    return device.value < places.size() ? places[device.value].pool : kNoPool;
  }
};

Eligibility eligibilityFor(const Fleet& fleet, const Needs& needs);
/// What keeps such jobs from each of their devices for now.
std::string hindrancesOf(const Fleet& fleet, const Needs& needs);

/// Removes a GPU mask that names none of its vendor's cards. Returns whether there was one.
bool dropForeignMasks(const Fleet& fleet, Needs& needs);

/// Why such jobs could never run on these devices, drained or not.
std::optional<std::string> refusalOf(const Fleet& fleet, const Needs& needs);

}  // namespace evenkeel
