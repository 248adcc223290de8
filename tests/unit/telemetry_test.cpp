#include <fmt/core.h>
#include <gtest/gtest.h>

#include "fake_root.h"
#include "worker/telemetry/cpu_load.h"
#include "worker/telemetry/meters.h"

namespace evenkeel::test {
namespace {

constexpr Seconds kSecond{1};

class FakeSensors : public FakeRoot {
 protected:
  static constexpr pid_t kAgent = 50;

  void putZone(int zone, const std::string& name, const std::string& microjoules) const {
    const std::string folder = fmt::format("/sys/class/powercap/intel-rapl:{}/", zone);
    put(folder + "name", name + "\n");
    put(folder + "energy_uj", microjoules);
    put(folder + "max_energy_range_uj", "100000000\n");
  }

  /// Ticks so far on CPUs 0 and 1, each out of `all`.
  void putCpus(int busy0, int busy1, int all) const {
    put("/proc/stat",
        fmt::format("cpu  0 0 0 0\ncpu0 {} 0 0 {} 0 0 0\ncpu1 {} 0 0 {} 0 0 0\nintr {}\nctxt {}\n", busy0,
                    all - busy0, busy1, all - busy1, 4 * all, 10 * all));
    put("/proc/pressure/io", fmt::format("some avg10=0.00 total={}\nfull total=0\n", 2500 * all));
    put("/proc/meminfo", "MemTotal: 1000 kB\nMemAvailable: 250 kB\n");
  }

  void putProcess(pid_t id, pid_t parent, int cpu, int ticks) const {
    std::string stat = fmt::format("{} (a) b) R {} 0 0 0 0 0 0 0 0 0 {} 0 0 0 0 0 1", id, parent, ticks);
    for (int field = 21; field < 39; ++field) stat += " 0";
    put(fmt::format("/proc/{}/stat", id), fmt::format("{} {} 0 0\n", stat, cpu));
  }
};

TEST_F(FakeSensors, RaplAddsPackagesAndSurvivesAWrap) {
  RaplMeter meter(root);
  EXPECT_FALSE(meter.read(kSecond));
  putZone(0, "package-0", "90000000");
  putZone(1, "psys", "0");
  putZone(2, "package-1", "1000000");
  EXPECT_FALSE(meter.read(kSecond));
  putZone(0, "package-0", "30000000");
  putZone(1, "psys", "99000000");
  putZone(2, "package-1", "21000000");
  EXPECT_EQ(meter.read(2 * kSecond), Watts{(40 + 20) / 2.0});
}

TEST_F(FakeSensors, AnUnreadablePackageGivesNoFigureRatherThanPartOfOne) {
  RaplMeter meter(root);
  putZone(0, "package-0", "0");
  putZone(1, "package-1", "");
  meter.read(kSecond);
  putZone(0, "package-0", "5000000");
  EXPECT_FALSE(meter.read(kSecond));
}

TEST_F(FakeSensors, AmdCardsGiveUseMemoryAndPower) {
  put("/sys/class/kfd/kfd/topology/nodes/0/properties", "simd_count 4\ndrm_render_minor 128\n");
  const std::string card = "/sys/class/drm/renderD128/device/";
  put(card + "gpu_busy_percent", "75\n");
  put(card + "mem_info_vram_used", "300\n");
  const Device gpu{.memory = {400}, .gpuId = "0", .vendor = GpuVendor::Amd};
  EXPECT_FALSE(GpuMeter(root).read(gpu, kSecond).value().power);
  put(card + "hwmon/hwmon3/power1_average", "180000000\n");
  const Load load = GpuMeter(root).read(gpu, kSecond).value();
  EXPECT_EQ(std::tuple(load.use, load.freeShare, load.power), std::tuple(0.75, 0.25, Watts{180}));
}

TEST_F(FakeSensors, OtherPeoplesThreadsCountAndOursDoNot) {
  CpuLoad cpus(root, kAgent);
  for (const int second : {0, 1}) {
    putCpus(100 * second, 0, 100 * second);
    putProcess(60, kAgent, 0, 0);
    putProcess(61, 60, 0, 25 * second);
    for (const pid_t stranger : {70, 71, 72}) putProcess(stranger, 1, 0, 25 * second);
    cpus.sample(kSecond);
  }
  const Load busy = cpus.loadOn({0});
  EXPECT_EQ(busy.runQueue, 3);
  EXPECT_NEAR(busy.use, 0.75, 1e-6);
  EXPECT_EQ(std::tuple(busy.contextSwitches, busy.interrupts, busy.stalled, busy.freeShare),
            std::tuple(500, 200, 0.25, 0.25));
  EXPECT_EQ(cpus.loadOn({1}).runQueue, 0);
  EXPECT_NEAR(cpus.ownShare({0}), 0.25, 1e-6);

  putCpus(200, 0, 200);
  putProcess(61, 60, 0, 125);
  for (const pid_t stranger : {70, 71, 72}) removeTree(fmt::format("{}/proc/{}", root, stranger));
  cpus.sample(kSecond);
  EXPECT_EQ(cpus.loadOn({0}).runQueue, 0);
}

TEST_F(FakeSensors, ThreadsOfOneSessionOrCgroupCompeteAsOne) {
  const auto rivalsOnFirst = [&] {
    CpuLoad cpus(root, kAgent);
    for (const int second : {0, 1}) {
      putCpus(100 * second, 100 * second, 100 * second);
      for (const pid_t stranger : {70, 71, 72, 73})
        putProcess(stranger, 1, stranger == 73 ? 1 : 0, 25 * second);
      cpus.sample(kSecond);
    }
    return cpus.loadOn({0}).rivals();
  };
  for (const pid_t stranger : {70, 71, 72, 73})
    put(fmt::format("/proc/{}/autogroup", stranger), "/autogroup-7 nice 0\n");
  EXPECT_DOUBLE_EQ(rivalsOnFirst(), 3);
  put("/proc/sys/kernel/sched_autogroup_enabled", "1\n");
  EXPECT_DOUBLE_EQ(rivalsOnFirst(), 0.75);

  for (const char* group : {"users", "users/a", "users/b"})
    put(fmt::format("/sys/fs/cgroup/{}/cpu.weight", group), "100");
  put("/proc/50/cgroup", "0::/users/a/shell\n");
  put("/proc/70/cgroup", "0::/users/a/editor\n");
  for (const pid_t stranger : {71, 72})
    put(fmt::format("/proc/{}/cgroup", stranger), fmt::format("0::/users/b/{}\n", stranger));
  EXPECT_DOUBLE_EQ(rivalsOnFirst(), 2);
}

}  // namespace
}  // namespace evenkeel::test
