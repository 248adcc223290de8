#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/domain/units.h"

namespace evenkeel {

/// The numbers of these two are stored.
enum class DeviceType { Cpu = 0, Gpu = 1 };
/// Other is for GPUs that only OpenCL reaches.
enum class GpuVendor { Nvidia = 0, Amd = 1, Other = 2 };

inline const char* typeName(DeviceType type) { return type == DeviceType::Gpu ? "gpu" : "cpu"; }

/// docs/devices.md describes each field under its name in devices.toml.
struct Device {
  std::string name;
  std::string kind;
  DeviceType type = DeviceType::Cpu;
  int slots = 1;
  Bytes memory;  ///< Zero when unknown.
  std::string gpuId;
  /// The number that the vendor's mask variable gives a GPU; -1 for a CPU.
  int gpuOrdinal = -1;
  GpuVendor vendor = GpuVendor::Nvidia;
  std::vector<int> cpus;
  int cores = 0;
  double ghz = 0;
  std::string role = "server";
  std::map<std::string, std::string> env;
  Watts idleWatts;
  Watts activeWatts;
  std::string opencl;
  std::string isa;
  std::vector<std::string> wrapper;
  int openclIndex = 0;       ///< Among the OpenCL devices with that name.
  std::string openclDriver;  ///< Its .icd file, where known.
  bool openclBinds = false;  ///< Every job sees only that device, as devices.toml names it.
  std::string busAddress;    ///< DOMAIN:BUS:DEVICE in hex, where known.
  bool emulated = false;     ///< Its wrapper runs another instruction set than its machine's.

  bool operator==(const Device&) const = default;
};

/// What a job adds to its device's idle power, if the whole device would draw `active` running such jobs.
inline Watts addedPower(const Device& device, Watts active, int slots) {
  return {(active - device.idleWatts).value * std::min(slots, device.slots) / device.slots};
}

/// Whether one entry of CUDA_VISIBLE_DEVICES or its like, a number or the start of an id, means this GPU.
inline bool matchesMaskEntry(const Device& gpu, std::string_view entry) {
  return entry == std::to_string(gpu.gpuOrdinal) || (entry.size() > 4 && gpu.gpuId.starts_with(entry));
}

/// Another machine's devices are named MACHINE/DEVICE. This one's name is empty.
inline std::string machineOf(std::string_view device) {
  const std::size_t slash = device.find('/');
  return std::string(device.substr(0, slash == std::string_view::npos ? 0 : slash));
}

/// What one machine offers.
struct Inventory {
  std::vector<Device> devices;
  Bytes memory;  ///< RAM that jobs may declare in all; zero for no limit.
  std::vector<std::string> warnings;
};

}  // namespace evenkeel
