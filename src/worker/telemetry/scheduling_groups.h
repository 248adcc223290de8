#pragma once

#include <sys/types.h>

#include <string>

namespace evenkeel {

/// Linux shares a CPU between groups first, which are cgroups or sessions, and only then between a
/// group's threads. So ten busy threads of one login may take no more from our job than one would.
class SchedulingGroups {
 public:
  /// `root` stands before /proc and /sys, for tests.
  SchedulingGroups(std::string root, pid_t agent);

  /// The group as which the process competes with our jobs. Empty if each of its threads competes alone.
  [[nodiscard]] std::string rivalGroup(pid_t process) const;

 private:
  /// Ends with a slash. It is cut back to where CPU time is shared out.
  [[nodiscard]] std::string cpuCgroup(pid_t process) const;

  std::string root_;
  std::string own_;
  bool sessionsAreGroups_;
};

}  // namespace evenkeel
