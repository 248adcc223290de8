#include "worker/keeper/usage_meter.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <ctime>
#include <filesystem>
#include <map>
#include <sstream>

#include "base/domain/text.h"
#include "base/system/processes.h"

namespace evenkeel {

namespace {

constexpr Bytes kSlight{16 << 20};
constexpr double kMostCpuShare = 0.005;

std::optional<std::uint64_t> numberAfter(const std::string& path, std::string_view label) {
  const std::string text = tryReadFile(path).value_or("");
  const std::size_t at = text.find(label);
  return at == std::string::npos ? std::nullopt
                                 : std::optional(std::strtoull(&text[at + label.size()], nullptr, 10));
}

std::uint64_t killsForMemory() { return numberAfter("/proc/vmstat", "\noom_kill ").value_or(0); }

/// Pages that several of them share count once.
Bytes memoryOf(const std::vector<pid_t>& processes) {
  static const auto kPage = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  std::map<pid_t, std::string> figures;
  std::map<pid_t, Bytes> resident;
  Bytes sum;
  Bytes largest;
  for (const pid_t process : processes) {
    const std::string& own = figures[process] =
        tryReadFile(fmt::format("/proc/{}/statm", process)).value_or("");
    // Between vfork and exec, a process shows its parent's memory as its own.
    if (const auto info = processes.size() > 1 ? processInfo(process) : std::nullopt;
        info && figures[info->parent] == own)
      continue;
    std::uint64_t size = 0;
    std::uint64_t pages = 0;
    std::istringstream(own) >> size >> pages;
    sum += resident[process] = {pages * kPage};
    largest = std::max(largest, resident[process]);
  }
  // Finding the shared pages means walking them all.
  if (sum <= kSlight || (sum - largest).value < sum.value / 10) return sum;
  Bytes shares;
  for (const auto& [process, size] : resident) {
    const auto kibibytes = numberAfter(fmt::format("/proc/{}/smaps_rollup", process), "\nPss:");
    shares += kibibytes ? Bytes{*kibibytes << 10} : size;
  }
  return std::max(shares, largest);
}

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::any_of(phrases.begin(), phrases.end(),
                     [&](std::string_view phrase) { return text.find(phrase) != std::string_view::npos; });
}

}  // namespace

Lack lackIn(std::string_view text) {
  Lack lack = Lack::None;
  for (const std::string& line : split(lowerCased(text), '\n')) {
    const bool ranOut =
        mentions(line, {"out of memory", "out_of_memory", "outofmemory", "memoryerror", "bad_alloc",
                        "cannot allocate memory", "can't allocate memory", "memory exhausted",
                        "cannot allocate vector", "memory allocation of"});
    if ((ranOut && mentions(line, {"cuda", "hip ", "hiperror", "gpu", "cupy", "device memory",
                                   "resource_exhausted"})) ||
        mentions(line, {"cudaerrormemoryallocation", "_status_alloc_failed", "oom when allocating",
                        "cl_mem_object_allocation_failure"}))
      return Lack::GpuMemory;
    if (ranOut) lack = Lack::Memory;
  }
  return lack;
}

void UsageMeter::measureWaiting(const std::vector<pid_t>& processes) {
  for (const pid_t process : processes) {
    std::error_code gone;
    for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", process), gone), end;
         !gone && thread != end; thread.increment(gone)) {
      double running = 0;
      double waiting = 0;
      std::istringstream(tryReadFile(thread->path() / "schedstat").value_or("")) >> running >> waiting;
      running_ += running;
      waiting_ += waiting;
    }
  }
}

std::optional<Bytes> UsageMeter::measure(Seconds elapsed) {
  const std::clock_t before = std::clock();
  if (!killsAtFirst_) killsAtFirst_ = killsForMemory();
  const std::vector<pid_t> processes = ownDescendants();
  const Bytes memory = memoryOf(processes);
  measureWaiting(processes);
  peak_ = std::max(peak_, memory);
  const Seconds affordable{static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / kMostCpuShare};
  // The start shows most, and a job that has taken next to nothing so far is likely to go on so.
  const Seconds wanted =
      peak_ > kSlight ? std::min(elapsed / 8, Seconds{1}) : std::min(elapsed / 2, Seconds{5});
  due_ = elapsed + std::max({wanted, Seconds{0.05}, std::min(affordable, elapsed / 3)});
  const bool news = memory.value > reported_.value / 20 * 21 || memory.value < reported_.value / 5 * 4;
  if (!news || peak_ <= kSlight) return std::nullopt;
  return reported_ = memory;
}

void UsageMeter::complete(AttemptResult& result, const OutputText& lastWords) const {
  result.peakMemory = std::max(result.peakMemory, peak_);
  if (running_ > 0) result.cpuWait = result.cpuTime * (waiting_ / running_);
  if (result.succeeded() || (result.outcome != Outcome::Exited && result.outcome != Outcome::Signalled))
    return;
  result.lack = std::max(lackIn(lastWords[0]), lackIn(lastWords[1]));
  if (result.lack == Lack::None && result.shellStatus() == 128 + SIGKILL && killsAtFirst_ &&
      killsForMemory() > *killsAtFirst_)
    result.lack = Lack::Memory;
}

}  // namespace evenkeel
