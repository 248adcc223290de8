#include "worker/keeper/event_counter.h"

#include <fmt/format.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <filesystem>

namespace evenkeel {
namespace {

constexpr std::size_t kMostThreads = 256;

Descriptor openCounter(EventCounter::Event event, pid_t thread) {
  perf_event_attr wanted{};
  wanted.size = sizeof wanted;
  wanted.type = event.type;
  wanted.config = event.which;
  wanted.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  wanted.inherit = wanted.exclude_kernel = wanted.exclude_hv = 1;
  return Descriptor(
      static_cast<int>(::syscall(SYS_perf_event_open, &wanted, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

}  // namespace

const EventCounter::Event EventCounter::kInstructions{PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS};

bool EventCounter::available(Event event) { return static_cast<bool>(openCounter(event, 0)); }

EventCounter::EventCounter(Event event, const std::vector<pid_t>& processes) {
  for (const pid_t process : processes) {
    std::error_code gone;
    for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", process), gone), end;
         !gone && thread != end && threads_.size() < kMostThreads; thread.increment(gone))
      threads_.push_back(openCounter(event, std::stoi(thread->path().filename())));
  }
}

std::uint64_t EventCounter::count() const {
  double sum = 0;
  for (const Descriptor& thread : threads_) {
    std::array<std::uint64_t, 3> reading{};
    if (::read(thread.get(), reading.data(), sizeof reading) != sizeof reading) continue;
    // The kernel lends a counter in turns when too many want one.
    const auto [events, enabled, running] = reading;
    if (running > 0)
      sum += static_cast<double>(events) * static_cast<double>(enabled) / static_cast<double>(running);
  }
  return static_cast<std::uint64_t>(sum);
}

}  // namespace evenkeel
