#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "base/domain/load.h"
#include "worker/telemetry/scheduling_groups.h"

namespace evenkeel {

/// The load on each logical CPU, split between our processes and other people's, from /proc.
class CpuLoad {
 public:
  /// Ours are the descendants of `agent`. `root` stands before /proc, for tests.
  CpuLoad(std::string root, pid_t agent) : root_(std::move(root)), agent_(agent) {}

  /// Looks at the `interval` since the last call.
  void sample(Seconds interval);
  /// An empty list means every CPU.
  [[nodiscard]] Load loadOn(const std::vector<int>& cpus) const;
  /// Our part of all the work that the machine did, as far as it ran on these CPUs.
  [[nodiscard]] double ownShare(const std::vector<int>& cpus) const;

 private:
  struct Cpu {
    double busyTicks = 0;
    double systemTicks = 0;
    double allTicks = 0;
    // Shares of the last interval.
    double busy = 0;
    double system = 0;
    double own = 0;
    int outsideRunnable = 0;
    double outsideWeight = 0;  ///< Of those threads together, where one of our jobs weighs 1.
  };
  struct Task {
    pid_t id = 0;
    pid_t parent = 0;
    bool runnable = false;
    bool evenkeel = false;
    int cpu = 0;
    int threads = 1;
    double ticks = 0;
    double childTicks = 0;
    double niceness = 0;
  };

  void readTotals(Seconds interval);
  [[nodiscard]] std::vector<Task> tasksIn(const std::string& folder) const;
  void readTasks(Seconds interval);
  void countRunnable(const std::vector<Task>& processes);
  void chargeToUs(double cpusUsed, pid_t process);
  [[nodiscard]] std::vector<const Cpu*> chosen(const std::vector<int>& cpus) const;
  double rate(const std::string& counter, double total, Seconds interval);

  std::string root_;
  pid_t agent_;
  SchedulingGroups groups_{root_, agent_};
  std::map<int, Cpu> cpus_;
  std::map<std::string, double> counters_;
  std::map<pid_t, double> ticks_;
  /// Other people's sleeping processes, which are most, are read only now and then.
  std::map<pid_t, Task> dormant_;
  std::int64_t samples_ = 0;
  Load machine_;
};

}  // namespace evenkeel
