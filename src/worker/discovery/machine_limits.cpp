#include <algorithm>
#include <cmath>

#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "base/system/files.h"
#include "worker/discovery/discovery.h"

namespace evenkeel {
namespace {

/// The numbers on a file's first line; "max" and the like are left out.
std::vector<double> numbersIn(const std::string& path) {
  const std::string text = tryReadFile(path).value_or("");
  std::vector<double> numbers;
  for (const std::string& word : split(std::string_view(text).substr(0, text.find('\n')), ' ')) {
    if (const auto number = toNumber(word); number && *number > 0) numbers.push_back(*number);
  }
  return numbers;
}

/// Reads the files of both cgroup versions; only one set is there.
void tighten(MachineLimits& limits, const std::string& group) {
  std::vector<double> quota = numbersIn(group + "/cpu.max");
  for (const char* file : {"/cpu.cfs_quota_us", "/cpu.cfs_period_us"}) {
    for (const double number : numbersIn(group + file)) quota.push_back(number);
  }
  if (quota.size() == 2) {
    const int cpus = static_cast<int>(std::ceil(quota[0] / quota[1]));
    limits.cpus = std::min(limits.cpus.value_or(cpus), cpus);
  }
  for (const char* file : {"/memory.max", "/memory.limit_in_bytes"}) {
    for (const double bytes : numbersIn(group + file)) {
      if (bytes < static_cast<double>(limits.memory.value))
        limits.memory = {static_cast<std::uint64_t>(bytes)};
    }
  }
}

}  // namespace

MachineLimits machineLimits(const std::string& root) {
  MachineLimits limits;
  const std::vector<double> kibibytes = numbersIn(root + "/proc/meminfo");
  if (!kibibytes.empty()) limits.memory = {static_cast<std::uint64_t>(kibibytes[0]) << 10};
  for (const std::string& line : split(tryReadFile(root + "/proc/self/cgroup").value_or(""), '\n')) {
    const std::vector<std::string> fields = split(line, ':');
    if (fields.size() < 3) continue;
    const std::string mount = root + "/sys/fs/cgroup/" + fields[1];
    // A limit on any group above ours binds us too.
    for (std::string group = fields[2];; group.resize(group.rfind('/'))) {
      tighten(limits, mount + group);
      if (group.find('/') == std::string::npos) break;
    }
  }
  return limits;
}

}  // namespace evenkeel
