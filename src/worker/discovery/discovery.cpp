#include "worker/discovery/discovery.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/domain/error.h"
#include "base/domain/limits.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "base/system/home.h"
#include "base/system/processes.h"
#include "worker/discovery/devices_file.h"
#include "worker/discovery/opencl.h"

namespace evenkeel {
namespace {

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

}  // namespace

std::optional<std::string> nvidiaMask() { return variable("CUDA_VISIBLE_DEVICES"); }

std::optional<std::string> amdMask() {
  auto outer = variable("ROCR_VISIBLE_DEVICES");
  auto inner = variable("HIP_VISIBLE_DEVICES");
  if (!outer || !inner) return outer ? outer : inner;
  // HIP counts among the GPUs that ROCR has left.
  const std::vector<std::string> left = split(*outer, ',');
  std::vector<std::string> chosen;
  for (const std::string& entry : split(*inner, ',')) {
    const auto index = toNumber(trimmed(entry));
    if (!index || *index < 0 || *index >= static_cast<double>(left.size())) break;
    chosen.push_back(left[static_cast<std::size_t>(*index)]);
  }
  return join(chosen, ",");
}

std::vector<Device> applyMask(const std::vector<Device>& gpus, const std::optional<std::string>& mask) {
  if (!mask) return gpus;
  std::vector<Device> visible;
  for (const std::string& entry : split(*mask, ',')) {
    const auto gpu = std::find_if(gpus.begin(), gpus.end(),
                                  [&](const Device& d) { return matchesMaskEntry(d, trimmed(entry)); });
    if (gpu == gpus.end()) break;
    if (std::count(visible.begin(), visible.end(), *gpu) == 0) visible.push_back(*gpu);
  }
  return visible;
}

std::string kindFromModel(std::string_view model) {
  constexpr std::string_view kFiller =
      "nvidia geforce tesla amd radeon instinct intel core r tm cpu processor gen with graphics";
  std::string text = lowerCased(model.substr(0, model.find('@')));
  std::replace_if(
      text.begin(), text.end(), [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0; }, ' ');
  std::vector<std::string> words = split(text, ' ');
  std::erase(words, "");
  // "64-Core" describes the chip, and does not name it.
  for (std::size_t i = 1; i < words.size(); ++i) {
    if ((words[i] == "core" && words[i - 1].size() <= 3 && toNumber(words[i - 1])) || words[i] == "gen")
      words[i - 1] = "core";
  }
  std::erase_if(words, [&](const std::string& word) { return isListed(word, kFiller); });
  return join(words, "-");
}

Inventory discoverMachine(bool withGpus) {
  MachineLimits limits = machineLimits("");
  // Not every Slurm confines its jobs, so what it granted is read from its variables.
  if (const auto cpus = toNumber(environmentValue("SLURM_CPUS_ON_NODE"));
      cpus >= 1 && cpus <= limits::kSlots) {
    limits.cpus = std::min(limits.cpus.value_or(limits::kSlots), static_cast<int>(*cpus));
    const double mebibytes =
        toNumber(environmentValue("SLURM_MEM_PER_NODE"))
            .value_or(*cpus * toNumber(environmentValue("SLURM_MEM_PER_CPU")).value_or(0));
    if (mebibytes >= 1 && mebibytes < 1e12)
      limits.memory = std::min(limits.memory, Bytes{static_cast<std::uint64_t>(mebibytes) << 20});
    withGpus = withGpus && (nvidiaMask() || amdMask());
  }
  Inventory inventory{.devices = discoverCpus(allowedCpus(), limits.cpus), .memory = limits.memory};
  if (withGpus) {
    for (const auto& gpus : {discoverNvidia(inventory.warnings), discoverAmd("")}) {
      inventory.devices.insert(inventory.devices.end(), gpus.begin(), gpus.end());
    }
  }
  std::vector<OpenClDevice> found = listOpenCl(inventory.warnings);
  std::erase_if(found, [&](const OpenClDevice& one) { return one.type == DeviceType::Gpu && !withGpus; });
  mergeOpenCl(found, inventory.devices);
  nameDevices(inventory.devices);
  return inventory;
}

Inventory inventoryFromFile(const std::string& path) {
  Inventory inventory{.devices = readDevices(path)};
  const long cpuCount = ::sysconf(_SC_NPROCESSORS_CONF);
  for (const Device& device : inventory.devices) {
    if (device.type == DeviceType::Cpu) inventory.memory += device.memory;
    const auto missing =
        std::find_if(device.cpus.begin(), device.cpus.end(), [&](int cpu) { return cpu >= cpuCount; });
    if (missing == device.cpus.end()) continue;
    throw Error(fmt::format("{}: {} is pinned to CPU {}, but this machine's are numbered 0 to {}", path,
                            device.name, *missing, cpuCount - 1));
  }
  inventory.memory = std::max(inventory.memory, machineLimits("").memory);
  return inventory;
}

}  // namespace evenkeel
