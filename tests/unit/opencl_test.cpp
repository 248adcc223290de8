#include "worker/discovery/opencl.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "record/kernel/trace.h"

namespace evenkeel {
namespace {

using testing::ElementsAre;

std::vector<std::string> merged(const std::vector<OpenClDevice>& found, std::vector<Device> devices) {
  mergeOpenCl(found, devices);
  std::vector<std::string> result;
  result.reserve(devices.size());
  for (const Device& device : devices)
    result.push_back(device.kind + ":" + device.openclDriver + std::to_string(device.openclIndex));
  return result;
}

OpenClDevice gpu(GpuVendor vendor, std::string driver, int index, std::string uuid, std::string bus) {
  return {"Card", DeviceType::Gpu, vendor, std::move(uuid), std::move(bus), {}, std::move(driver), index};
}

TEST(OpenClDiscovery, CardsAreMatchedByIdentityNotOrder) {
  const std::vector<Device> known{
      {.kind = "a", .type = DeviceType::Gpu, .gpuId = "GPU-aa-01"},
      {.kind = "b", .type = DeviceType::Gpu, .gpuId = "GPU-bb-02"},
      {.kind = "c", .type = DeviceType::Gpu, .vendor = GpuVendor::Amd, .busAddress = "0:3:0"}};
  EXPECT_THAT(merged({gpu(GpuVendor::Nvidia, "nv", 0, "bb02", "0:1:0"),
                      gpu(GpuVendor::Nvidia, "nv", 1, "aa01", "0:2:0"),
                      gpu(GpuVendor::Amd, "rocm", 0, "", "0:3:0"), gpu(GpuVendor::Amd, "mesa", 0, "", "")},
                     known),
              ElementsAre("a:nv1", "b:nv0", "c:rocm0"));
}

TEST(OpenClDiscovery, TwoDriversForTwoUnknownCardsGiveTwoDevices) {
  EXPECT_THAT(merged({gpu(GpuVendor::Other, "x", 0, "", ""), gpu(GpuVendor::Other, "x", 1, "", ""),
                      gpu(GpuVendor::Other, "y", 0, "", ""), gpu(GpuVendor::Other, "y", 1, "", "")},
                     {}),
              ElementsAre("card:x0", "card:x1"));
}

TEST(Traces, SourceTextIsNeverReadAsRecordsAndACutFileIsHarmless) {
  const Trace trace =
      parseTrace("loaded\nsource 7 2 14\n-Dcompiling 999\n\ncompiling 500000\nsource 8 1e18 -5\nlaunch 1");
  EXPECT_EQ(trace.sources.at("7").text, "compiling 999\n");
  EXPECT_EQ(trace.compiling, Seconds{0.5});
  EXPECT_TRUE(trace.launches.empty());
}

}  // namespace
}  // namespace evenkeel
