#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/domain/device.h"

namespace evenkeel {

/// What a process may use of the machine. `root` stands before /proc and /sys, for tests.
struct MachineLimits {
  std::optional<int> cpus;  ///< A cgroup's quota, rounded up.
  Bytes memory;
};
MachineLimits machineLimits(const std::string& root);

/// One device for each kind of core, fastest first.
std::vector<Device> discoverCpus(const std::vector<int>& allowed, std::optional<int> quota);
/// Loads the driver's libraries, so call it in a process that can be spared.
std::vector<Device> discoverNvidia(std::vector<std::string>& warnings);
struct AmdCard {
  Device device;
  std::string folder;  ///< In sysfs, with its slash.
};
/// All of them, whatever the masks.
std::vector<AmdCard> amdCards(const std::string& root);
std::vector<Device> discoverAmd(const std::string& root);

/// This process's GPU masks, where set. AMD's two are combined into one.
std::optional<std::string> nvidiaMask();
std::optional<std::string> amdMask();
/// The GPUs that a mask lists, by number or by the start of an id, up to its first invalid entry.
std::vector<Device> applyMask(const std::vector<Device>& gpus, const std::optional<std::string>& mask);

/// "NVIDIA GeForce RTX 3090" gives "rtx-3090".
std::string kindFromModel(std::string_view model);

Inventory discoverMachine(bool withGpus);
/// Throws an Error if the file is wrong, or pins jobs to CPUs that this machine lacks.
Inventory inventoryFromFile(const std::string& path);

}  // namespace evenkeel
