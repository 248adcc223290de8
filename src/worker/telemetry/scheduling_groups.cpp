#include "worker/telemetry/scheduling_groups.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/domain/text.h"
#include "base/system/files.h"

namespace evenkeel {

SchedulingGroups::SchedulingGroups(std::string root, pid_t agent)
    : root_(std::move(root)), own_(cpuCgroup(agent)) {
  // Autogroups act only in the true root cgroup, and a container's only looks like it.
  const std::string cgroups = root_ + "/sys/fs/cgroup/";
  const bool contained = fileExists(cgroups + "cpu.weight") ||
                         (fileExists(cgroups + "cpu/tasks") && !fileExists(cgroups + "cpu/release_agent"));
  sessionsAreGroups_ = !contained && tryReadFile(root_ + "/proc/sys/kernel/sched_autogroup_enabled") == "1\n";
}

std::string SchedulingGroups::cpuCgroup(pid_t process) const {
  std::string path = "/";
  for (const std::string& line :
       split(tryReadFile(fmt::format("{}/proc/{}/cgroup", root_, process)).value_or(""), '\n')) {
    const std::vector<std::string> fields = split(line, ':');
    if (fields.size() < 3) continue;
    std::string listed = fields[2] == "/" ? fields[2] : fields[2] + '/';
    if (("," + fields[1] + ",").find(",cpu,") != std::string::npos) return listed;
    if (fields[1].empty()) path = listed;
  }
  while (path.size() > 1 && !fileExists(fmt::format("{}/sys/fs/cgroup{}cpu.weight", root_, path)))
    path.resize(path.rfind('/', path.size() - 2) + 1);
  return path;
}

std::string SchedulingGroups::rivalGroup(pid_t process) const {
  const std::string path = cpuCgroup(process);
  if (path == "/" && sessionsAreGroups_)
    return tryReadFile(fmt::format("{}/proc/{}/autogroup", root_, process)).value_or("");
  const auto parting = std::mismatch(path.begin(), path.end(), own_.begin(), own_.end()).first;
  return parting == path.end() ? "" : std::string(path.begin(), std::find(parting, path.end(), '/'));
}

}  // namespace evenkeel
