#include <fmt/core.h>

#include <cstdlib>
#include <map>

#include "base/domain/text.h"
#include "base/system/files.h"
#include "worker/discovery/discovery.h"

namespace evenkeel {
namespace {

using Properties = std::map<std::string, std::uint64_t>;

std::uint64_t wholeNumber(const std::string& text) { return std::strtoull(text.c_str(), nullptr, 10); }

Properties readProperties(const std::string& path) {
  Properties properties;
  for (const std::string& line : split(tryReadFile(path).value_or(""), '\n')) {
    const std::vector<std::string> words = split(line, ' ');
    if (words.size() == 2) properties[words[0]] = wholeNumber(words[1]);
  }
  return properties;
}

}  // namespace

/// The compute driver lists its nodes in the order in which ROCm counts them.
std::vector<AmdCard> amdCards(const std::string& root) {
  std::vector<AmdCard> gpus;
  for (int node = 0;; ++node) {
    const std::string folder = fmt::format("{}/sys/class/kfd/kfd/topology/nodes/{}", root, node);
    if (!fileExists(folder)) break;
    // A CPU has no SIMD units here, and a GPU that a cgroup denies us cannot be read.
    Properties properties = readProperties(folder + "/properties");
    if (properties["simd_count"] == 0) continue;
    const std::string card =
        fmt::format("{}/sys/class/drm/renderD{}/device/", root, properties["drm_render_minor"]);
    const int ordinal = static_cast<int>(gpus.size());
    const std::string kind = kindFromModel(tryReadFile(card + "product_name").value_or(""));
    gpus.push_back(
        {{.kind = kind.empty() ? fmt::format("amd-{:04x}", properties["device_id"]) : kind,
          .type = DeviceType::Gpu,
          .memory = {wholeNumber(tryReadFile(card + "mem_info_vram_total").value_or("0"))},
          .gpuId = properties["unique_id"] != 0 ? fmt::format("GPU-{:016x}", properties["unique_id"])
                                                : std::to_string(ordinal),
          .gpuOrdinal = ordinal,
          .vendor = GpuVendor::Amd,
          .ghz = static_cast<double>(properties["max_engine_clk_fcompute"]) / 1000,
          .busAddress = fmt::format("{:x}:{:x}:{:x}", properties["domain"], properties["location_id"] >> 8,
                                    properties["location_id"] >> 3 & 31)},
         card});
  }
  return gpus;
}

std::vector<Device> discoverAmd(const std::string& root) {
  std::vector<Device> gpus;
  for (AmdCard& card : amdCards(root)) gpus.push_back(std::move(card.device));
  return applyMask(gpus, amdMask());
}

}  // namespace evenkeel
