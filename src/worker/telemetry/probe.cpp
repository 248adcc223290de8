#include "worker/telemetry/probe.h"

#include <sched.h>

#include <array>
#include <ctime>
#include <numeric>
#include <thread>

#include "base/system/clock.h"

namespace evenkeel {
namespace {

constexpr std::size_t kTurns = 200'000;
constexpr std::size_t kChains = 8;
/// Larger than the last cache of most processors, and inside the second of all.
constexpr std::size_t kMemoryBytes = 128 << 20;
constexpr std::size_t kCacheBytes = 128 << 10;

double threadSeconds() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

/// The best rate of `work`, which does `amount` and returns a result that depends on all of it.
template <class Work>
double bestRate(std::size_t amount, Seconds budget, const Work& work) {
  double best = 0;
  for (const Seconds end = awakeTime() + budget; best == 0 || awakeTime() < end;) {
    const double start = threadSeconds();
    [[maybe_unused]] const volatile auto result = work();
    best = std::max(best, static_cast<double>(amount) / std::max(threadSeconds() - start, 1e-9));
  }
  return best;
}

/// Independent chains of two operations a turn, as real code overlaps its work.
template <class Number, class Step>
double chainRate(Seconds budget, const Step& step) {
  volatile Number seed = 1;
  return bestRate(2 * kTurns * kChains, budget, [&] {
    std::array<Number, kChains> chains{};
    std::iota(chains.begin(), chains.end(), static_cast<Number>(seed));
    for (std::size_t turn = 0; turn < kTurns; ++turn) {
      for (Number& value : chains) value = step(value);
    }
    return std::accumulate(chains.begin(), chains.end(), Number{});
  });
}

double readingRate(std::size_t bytes, std::size_t passes, Seconds budget) {
  std::vector<std::uint64_t> words(bytes / sizeof(std::uint64_t), 1);
  return bestRate(bytes * passes, budget, [&] {
    std::uint64_t sum = 0;
    for (std::size_t pass = 0; pass < passes; ++pass)
      words[pass] = sum = std::accumulate(words.begin(), words.end(), sum);
    return sum;
  });
}

Speeds probeCore(const std::vector<int>& cpus, Seconds budget) {
  Speeds speeds;
  // A thread of its own, so that the pinning ends with it.
  std::thread([&] {
    cpu_set_t set;
    CPU_ZERO(&set);
    for (const int cpu : cpus) CPU_SET(cpu, &set);
    if (!cpus.empty()) ::sched_setaffinity(0, sizeof set, &set);
    speeds = {chainRate<double>(budget / 4, [](double x) { return x * 0.999 + 0.5; }),
              chainRate<std::uint64_t>(budget / 4,
                                       [](std::uint64_t x) { return (x * 0x9E3779B97F4A7C15U) ^ 0x55U; }),
              readingRate(kMemoryBytes, 1, budget / 4), readingRate(kCacheBytes, 64, budget / 4)};
  }).join();
  return speeds;
}

}  // namespace

std::map<std::string, Speeds> probeKinds(const std::vector<Device>& devices) {
  constexpr Seconds kForAll{6};
  constexpr Seconds kForOne{1.5};
  std::map<std::string, std::vector<int>> kinds;
  for (const Device& device : devices) {
    if (device.type == DeviceType::Cpu && device.wrapper.empty()) kinds.try_emplace(device.kind, device.cpus);
  }
  // Kinds on the same CPUs are the same hardware.
  std::map<std::vector<int>, Speeds> measured;
  for (const auto& [kind, cpus] : kinds) measured[cpus];
  for (auto& [cpus, speeds] : measured)
    speeds = probeCore(cpus, std::min(kForOne, kForAll / measured.size()));
  std::map<std::string, Speeds> byKind;
  for (const auto& [kind, cpus] : kinds) byKind[kind] = measured[cpus];
  return byKind;
}

}  // namespace evenkeel
