#include "worker/telemetry/cpu_load.h"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>

#include "base/system/files.h"

namespace evenkeel {
namespace {

/// A CPU that is busier than this may have threads waiting for it.
constexpr double kSaturated = 0.9;

double numberAfter(const std::string& text, std::string_view label) {
  const std::size_t at = text.find(label);
  return at == std::string::npos ? 0 : std::strtod(text.c_str() + at + label.size(), nullptr);
}

std::vector<double> numbersFrom(const char* text, std::size_t count) {
  std::vector<double> numbers(count);
  for (double& number : numbers) {
    char* end = nullptr;
    number = static_cast<double>(std::strtoll(text, &end, 10));
    text = end;
  }
  return numbers;
}

}  // namespace

double CpuLoad::rate(const std::string& counter, double total, Seconds interval) {
  return std::max(0.0, total - std::exchange(counters_.try_emplace(counter, total).first->second, total)) /
         interval.count();
}

void CpuLoad::readTotals(Seconds interval) {
  const std::string stat = tryReadFile(root_ + "/proc/stat").value_or("");
  for (std::size_t at = 0; (at = stat.find("\ncpu", at + 1)) != std::string::npos;) {
    // The CPU's number, then user, nice, system, idle, iowait, irq and softirq.
    const std::vector<double> n = numbersFrom(stat.c_str() + at + 4, 8);
    const double system = n[3] + n[6] + n[7];
    const double busy = n[1] + n[2] + system;
    const double all = busy + n[4] + n[5];
    Cpu& cpu = cpus_.try_emplace(static_cast<int>(n[0]), Cpu{busy, system, all}).first->second;
    const double passed = std::max(all - cpu.allTicks, 1.0);
    cpu = {busy, system, all, (busy - cpu.busyTicks) / passed, (system - cpu.systemTicks) / passed};
  }
  const auto count = static_cast<double>(std::max<std::size_t>(cpus_.size(), 1));
  machine_.contextSwitches = rate("ctxt", numberAfter(stat, "\nctxt"), interval) / count;
  machine_.interrupts = rate("intr", numberAfter(stat, "\nintr"), interval) / count;
  machine_.stalled = 0;
  for (const char* resource : {"io", "memory"}) {
    const double microseconds =
        numberAfter(tryReadFile(fmt::format("{}/proc/pressure/{}", root_, resource)).value_or(""), "total=");
    machine_.stalled = std::min(1.0, machine_.stalled + rate(resource, microseconds, interval) / 1e6);
  }
  const std::string memory = tryReadFile(root_ + "/proc/meminfo").value_or("");
  if (const double kibibytes = numberAfter(memory, "MemAvailable:"); kibibytes > 0)
    machine_.availableMemory = Bytes{static_cast<std::uint64_t>(kibibytes) << 10};
  machine_.freeShare = numberAfter(memory, "MemAvailable:") / std::max(numberAfter(memory, "MemTotal:"), 1.0);
}

std::vector<CpuLoad::Task> CpuLoad::tasksIn(const std::string& folder) const {
  constexpr int kSamplesBetweenLooks = 5;
  std::vector<Task> tasks;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(root_ + folder, failure), end; entry != end;
       entry.increment(failure)) {
    const auto id = static_cast<pid_t>(std::strtol(entry->path().filename().c_str(), nullptr, 10));
    const auto known = dormant_.find(id);
    if (known != dormant_.end() && folder == "/proc" && (id + samples_) % kSamplesBetweenLooks != 0) {
      tasks.push_back(known->second);
      continue;
    }
    const std::string stat = id > 0 ? tryReadFile(entry->path() / "stat").value_or("") : "";
    const std::size_t nameEnd = stat.rfind(')');
    if (nameEnd == std::string::npos || nameEnd + 3 >= stat.size()) continue;
    // proc(5) numbers these fields from 4.
    const std::vector<double> n = numbersFrom(stat.c_str() + nameEnd + 3, 36);
    tasks.push_back({id, static_cast<pid_t>(n[0]), stat[nameEnd + 2] == 'R',
                     stat.find("(evenkeel)") != std::string::npos, static_cast<int>(n[35]),
                     static_cast<int>(n[16]), n[10] + n[11], n[12] + n[13], n[15]});
  }
  return tasks;
}

/// A group's weight is spread over the CPUs as its runnable threads are.
void CpuLoad::countRunnable(const std::vector<Task>& processes) {
  constexpr double kStepOfNiceness = 1.25;
  std::map<std::string, std::vector<Task>> groups;
  for (const Task& process : processes) {
    for (const Task& thread :
         process.threads > 1 ? tasksIn(fmt::format("/proc/{}/task", process.id)) : std::vector{process}) {
      if (thread.runnable && cpus_.contains(thread.cpu))
        groups[groups_.rivalGroup(process.id)].push_back(thread);
    }
  }
  for (const auto& [group, threads] : groups) {
    for (const Task& thread : threads) {
      Cpu& cpu = cpus_[thread.cpu];
      ++cpu.outsideRunnable;
      cpu.outsideWeight += group.empty() ? std::pow(kStepOfNiceness, -thread.niceness)
                                         : 1 / static_cast<double>(threads.size());
    }
  }
}

/// Time is known only by process, so it is spread over the CPUs that the process may use, as they were busy.
void CpuLoad::chargeToUs(double cpusUsed, pid_t process) {
  cpu_set_t allowed;
  const bool known = root_.empty() && ::sched_getaffinity(process, sizeof allowed, &allowed) == 0;
  const auto busyOn = [&](int number, const Cpu& cpu) {
    return !known || CPU_ISSET(number, &allowed) ? cpu.busy : 0;
  };
  double busy = 1e-9;
  for (const auto& [number, cpu] : cpus_) busy += busyOn(number, cpu);
  for (auto& [number, cpu] : cpus_)
    cpu.own = std::min(cpu.busy, cpu.own + cpusUsed * busyOn(number, cpu) / busy);
}

void CpuLoad::readTasks(Seconds interval) {
  const std::vector<Task> processes = tasksIn("/proc");
  std::map<pid_t, pid_t> parents;
  for (const Task& process : processes) parents[process.id] = process.parent;
  // A keeper's whole tree is one account, as a process that ends hands its time to its parent.
  std::map<pid_t, double> ticks;
  std::vector<pid_t> accounts;
  std::vector<Task> rivals;
  dormant_.clear();
  ++samples_;
  for (const Task& process : processes) {
    pid_t top = process.id;
    for (std::size_t depth = 0; top > 1 && parents[top] != agent_ && depth < processes.size(); ++depth)
      top = parents[top];
    if (top > 1) {
      ticks[top] += process.ticks + process.childTicks;
    } else {
      ticks[process.id] = process.ticks;
    }
    if (top > 1 ? top == process.id : process.evenkeel) accounts.push_back(process.id);
    const bool worked = ticks_.contains(process.id) ? ticks_[process.id] < process.ticks : process.runnable;
    if (top > 1 || process.evenkeel) continue;
    if (worked || process.runnable) {
      rivals.push_back(process);
    } else if (ticks_.contains(process.id)) {
      dormant_[process.id] = process;
    }
  }
  countRunnable(rivals);
  const double ticksInInterval = static_cast<double>(::sysconf(_SC_CLK_TCK)) * interval.count();
  for (const pid_t account : accounts)
    chargeToUs(std::max(0.0, ticks[account] - ticks_[account]) / ticksInInterval, account);
  ticks_ = std::move(ticks);
}

void CpuLoad::sample(Seconds interval) {
  readTotals(interval);
  double busy = 0;
  for (const auto& [number, cpu] : cpus_) busy += cpu.busy;
  // Reading every process is the costly part, and on a quiet machine it has nothing to explain.
  if (busy > 0.1 || ticks_.empty()) readTasks(interval);
}

std::vector<const CpuLoad::Cpu*> CpuLoad::chosen(const std::vector<int>& cpus) const {
  std::vector<const Cpu*> found;
  for (const auto& [number, cpu] : cpus_) {
    if (cpus.empty() || std::count(cpus.begin(), cpus.end(), number) > 0) found.push_back(&cpu);
  }
  return found;
}

Load CpuLoad::loadOn(const std::vector<int>& cpus) const {
  constexpr double kRounding = 0.1;
  const std::vector<const Cpu*> own = chosen(cpus);
  Load load = machine_;
  load.cores = std::max(static_cast<int>(own.size()), 1);
  double weight = 0;
  for (const Cpu* cpu : own) {
    // The clock ticks of CPUs and of processes are counted apart, and never agree exactly.
    const double outside = cpu->busy - cpu->own > kRounding ? cpu->busy - cpu->own : 0;
    load.use += outside / load.cores;
    load.systemShare += cpu->system * outside / std::max(cpu->busy, kRounding) / load.cores;
    const bool queued = cpu->busy > kSaturated && cpu->outsideRunnable > 0;
    const double threads = queued && outside > 0 ? cpu->outsideRunnable : outside;
    load.runQueue += threads;
    weight += queued ? threads * cpu->outsideWeight / cpu->outsideRunnable : threads;
  }
  if (load.runQueue > 0) load.weight = weight / load.runQueue;
  for (const auto& [number, cpu] : cpus_)
    load.machineUse += (cpu.busy - cpu.own) / static_cast<double>(cpus_.size());
  return load;
}

double CpuLoad::ownShare(const std::vector<int>& cpus) const {
  double own = 0;
  double busy = 1e-9;
  for (const Cpu* cpu : chosen(cpus)) own += cpu->own;
  for (const Cpu* cpu : chosen({})) busy += cpu->busy;
  return own / busy;
}

}  // namespace evenkeel
