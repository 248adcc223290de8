#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/system/home.h"
#include "worker/discovery/discovery.h"
#include "worker/discovery/nvml.h"

namespace evenkeel {
namespace {

constexpr int kDriverNotLoaded = 9;
constexpr int kClockOfCores = 1;
constexpr unsigned kTextSize = 96;

std::string textOf(const DriverLibrary& nvml, const char* function, NvmlDevice handle) {
  std::array<char, kTextSize + 1> text{};
  return nvml.call(function, handle, text.data(), kTextSize) == 0 ? text.data() : "";
}

Device describe(const DriverLibrary& nvml, NvmlDevice handle, unsigned index) {
  Device device{.kind = kindFromModel(textOf(nvml, "nvmlDeviceGetName", handle)),
                .type = DeviceType::Gpu,
                .gpuId = textOf(nvml, "nvmlDeviceGetUUID", handle),
                .gpuOrdinal = static_cast<int>(index)};
  if (device.kind.empty()) device.kind = "nvidia";
  NvmlMemory memory;
  unsigned number = 0;
  if (nvml.call("nvmlDeviceGetMemoryInfo", handle, &memory) == 0) device.memory = {memory.total};
  if (nvml.call("nvmlDeviceGetNumGpuCores", handle, &number) == 0) device.cores = static_cast<int>(number);
  if (nvml.call("nvmlDeviceGetMaxClockInfo", handle, kClockOfCores, &number) == 0)
    device.ghz = number / 1000.0;
  return device;
}

/// A card in MIG mode runs nothing itself; its instances do.
std::vector<Device> instancesOf(const DriverLibrary& nvml, NvmlDevice card, unsigned index) {
  unsigned current = 0;
  unsigned pending = 0;
  if (nvml.call("nvmlDeviceGetMigMode", card, &current, &pending) != 0 || current == 0)
    return {describe(nvml, card, index)};
  std::vector<Device> instances;
  unsigned most = 0;
  nvml.call("nvmlDeviceGetMaxMigDeviceCount", card, &most);
  for (unsigned i = 0; i < most; ++i) {
    NvmlDevice instance = nullptr;
    if (nvml.call("nvmlDeviceGetMigDeviceHandleByIndex", card, i, &instance) == 0)
      instances.push_back(describe(nvml, instance, index));
  }
  return instances;
}

/// NVML counts in bus order, and CUDA puts the fastest first. Only CUDA can say which that is.
bool numberAsCudaDoes(std::vector<Device>& gpus) {
  const DriverLibrary cuda("libcuda.so.1");
  int count = 0;
  if (!cuda || cuda.call("cuInit", 0U) != 0 || cuda.call("cuDeviceGetCount", &count) != 0) return false;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    std::array<unsigned char, 16> uuid{};
    if (cuda.call("cuDeviceGet", &device, ordinal) != 0 ||
        cuda.call("cuDeviceGetUuid", uuid.data(), device) != 0)
      return false;
    const std::string digits = fmt::format("GPU{:02x}", fmt::join(uuid, ""));
    for (Device& gpu : gpus) {
      std::string id = gpu.gpuId;
      std::erase(id, '-');
      if (id == digits) gpu.gpuOrdinal = ordinal;
    }
  }
  return true;
}

}  // namespace

std::vector<Device> discoverNvidia(std::vector<std::string>& warnings) {
  const DriverLibrary nvml(kNvmlLibrary);
  const int status = nvml ? nvml.call("nvmlInit_v2") : kDriverNotLoaded;
  if (status != 0) {
    if (status != kDriverNotLoaded)
      warnings.push_back(
          fmt::format("NVIDIA's driver did not start (NVML error {}), so its GPUs are not offered", status));
    return {};
  }
  std::vector<Device> gpus;
  unsigned count = 0;
  nvml.call("nvmlDeviceGetCount_v2", &count);
  for (unsigned index = 0; index < count; ++index) {
    NvmlDevice card = nullptr;
    if (const int failure = nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &card); failure != 0) {
      warnings.push_back(
          fmt::format("NVIDIA GPU {} does not answer (NVML error {}), so it is not offered", index, failure));
      continue;
    }
    for (Device& gpu : instancesOf(nvml, card, index)) {
      if (!gpu.gpuId.empty()) gpus.push_back(std::move(gpu));
    }
  }
  nvml.call("nvmlShutdown");

  const std::optional<std::string> mask = nvidiaMask();
  const bool mixed =
      std::any_of(gpus.begin(), gpus.end(), [&](const Device& gpu) { return gpu.kind != gpus[0].kind; });
  if (mixed && environmentValue("CUDA_DEVICE_ORDER") != "PCI_BUS_ID") {
    ::unsetenv("CUDA_VISIBLE_DEVICES");
    if (!numberAsCudaDoes(gpus) && mask)
      warnings.emplace_back("CUDA did not start, so CUDA_VISIBLE_DEVICES was read in nvidia-smi's order");
    if (mask) ::setenv("CUDA_VISIBLE_DEVICES", mask->c_str(), 1);
  }
  return applyMask(gpus, mask);
}

}  // namespace evenkeel
