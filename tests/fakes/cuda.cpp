// A stand-in for the CUDA driver, which counts the cards of EVENKEEL_FAKE_GPUS in the opposite order to NVML.
#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace {

int cardCount() {
  const char* listed = std::getenv("EVENKEEL_FAKE_GPUS");
  const std::string_view text = listed == nullptr ? "" : listed;
  return static_cast<int>(std::count(text.begin(), text.end(), ',')) + 1;
}

}  // namespace

extern "C" {

int cuInit(unsigned /*flags*/) { return std::getenv("CUDA_VISIBLE_DEVICES") == nullptr ? 0 : 1; }

int cuDeviceGetCount(int* count) {
  *count = cardCount();
  return 0;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = cardCount() - 1 - ordinal;
  return 0;
}

int cuDeviceGetUuid(unsigned char* uuid, int device) {
  std::fill_n(uuid, 16, 0);
  uuid[0] = device;
  return 0;
}
}
