#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/system/files.h"
#include "base/system/home.h"

namespace evenkeel {

struct ProcessInfo {
  pid_t id = 0;
  pid_t parent = 0;
  pid_t session = 0;
  bool zombie = false;
  bool stopped = false;
};

std::optional<ProcessInfo> processInfo(pid_t id);
std::vector<ProcessInfo> allProcesses();
/// The children of `roots`, their children, and so on.
std::vector<pid_t> descendantsOf(const std::vector<pid_t>& roots, const std::vector<ProcessInfo>& processes);
/// Those of this process, at a cost that does not grow with the machine's other processes.
std::vector<pid_t> ownDescendants();
/// A number from /proc/PID/status, such as VmRSS; zero if there is none.
std::uint64_t statusField(pid_t id, std::string_view name, int base);

/// Marks the processes that are started while it lives, and all of theirs. The mark is the soft limit on file
/// locks, which Linux ignores. Unlike a variable, it outlasts `env -i` and a change of title.
class ProcessMark {
 public:
  explicit ProcessMark(std::uint64_t mark);
  ProcessMark(const ProcessMark&) = delete;
  ProcessMark& operator=(const ProcessMark&) = delete;
  ~ProcessMark() { remove(); }

  /// Zero if it cannot be read.
  static std::uint64_t of(pid_t id);
  static void remove();
};

/// Runs this program again as `evenkeel ROLE`, with `passed` as its descriptors 3, 4 and so on.
pid_t spawnSelf(const char* role, const std::vector<int>& passed);
/// Starts a program, given by its path or as "evenkeel", that is killed when this one ends.
pid_t spawnDependent(const std::vector<std::string>& words, const std::vector<int>& passed = {});
/// Like spawnSelf(), but as a service of this home that outlives the caller and its terminal. It gets only
/// the variables that serviceEnvironment() keeps.
void spawnService(const Home& home, const char* role, const std::vector<int>& passed);
inline constexpr int kFirstPassedDescriptor = 3;
/// Takes over a passed descriptor, so that it goes no further.
Descriptor passedDescriptor(int position);
bool hasPassedDescriptor();

/// Where a shell would find the program, given the value of PATH and the working folder.
std::optional<std::string> findProgram(const std::string& name, std::string_view searchPath,
                                       const std::string& folder);
/// The logical CPUs that this process may use.
std::vector<int> allowedCpus();
/// Pointers to the strings, and a null, for exec.
std::vector<char*> pointersTo(std::vector<std::string>& strings);

}  // namespace evenkeel
