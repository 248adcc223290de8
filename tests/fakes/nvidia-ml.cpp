// A stand-in for NVML. FAKE_GPUS lists model names between commas; one that ends in "MIG" has two
// instances, and "lost" does not answer. FAKE_NVML=crash makes the driver crash.
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

namespace {

constexpr int kNotSupported = 3;
constexpr int kNotFound = 6;
constexpr int kLost = 15;

/// A card's index, plus 100 for each step of its MIG instance.
using Handle = std::uintptr_t;

std::vector<std::string> models() {
  const char* listed = std::getenv("FAKE_GPUS");
  std::istringstream text(listed == nullptr ? "" : listed);
  std::vector<std::string> names;
  for (std::string name; std::getline(text, name, ',');) names.push_back(name);
  return names;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names.
extern "C" {

int nvmlInit_v2() { return std::getenv("FAKE_NVML") != nullptr ? std::raise(SIGSEGV) : 0; }
int nvmlShutdown() { return 0; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = models().size();
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle* handle) {
  *handle = index;
  return models().at(index) == "lost" ? kLost : 0;
}

int nvmlDeviceGetName(Handle handle, char* name, unsigned size) {
  std::snprintf(name, size, "%s%s", models().at(handle % 100).c_str(), handle >= 100 ? " 3g.20gb" : "");
  return 0;
}

int nvmlDeviceGetUUID(Handle handle, char* uuid, unsigned size) {
  std::snprintf(uuid, size, "%s-%02x000000-0000-0000-0000-000000000000", handle >= 100 ? "MIG" : "GPU",
                static_cast<unsigned>(handle));
  return 0;
}

int nvmlDeviceGetMemoryInfo(Handle /*handle*/, unsigned long long* totalFreeUsed) {
  totalFreeUsed[0] = totalFreeUsed[1] = 16ULL << 30;
  totalFreeUsed[2] = 0;
  return 0;
}

int nvmlDeviceGetMigMode(Handle handle, unsigned* current, unsigned* pending) {
  *current = *pending = 1;
  return models().at(handle).ends_with("MIG") ? 0 : kNotSupported;
}

int nvmlDeviceGetMaxMigDeviceCount(Handle /*handle*/, unsigned* count) {
  *count = 7;
  return 0;
}

int nvmlDeviceGetMigDeviceHandleByIndex(Handle card, unsigned index, Handle* instance) {
  *instance = card + 100 * (index + 1);
  return index < 2 ? 0 : kNotFound;
}
}
// NOLINTEND(readability-identifier-naming)
