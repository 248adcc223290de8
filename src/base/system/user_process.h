#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/domain/batch_spec.h"

namespace evenkeel {

/// Those of this process that a job inherits.
std::vector<ResourceLimit> ownLimits();
/// Whether a limit says how a program may behave, rather than what one machine has.
bool holdsOnOtherMachines(const ResourceLimit& limit);

/// Where a job finds the descriptors passed to it: out of the way of the numbers that it expects to get.
inline constexpr int kFirstJobDescriptor = 198;

struct Wiring {
  int out = -1;
  int err = -1;
  std::vector<int> passed;
  bool ownSession = false;  ///< Otherwise it gets only a process group.
  int in = -1;              ///< Otherwise it has this process's.
};

/// Starts a program in a user's folder, with their variables, umask, niceness and limits. Returns -1 with
/// errno set if it cannot. Adds to `shortfalls` each limit that has to stay lower.
pid_t startAsUser(std::vector<std::string> words, const LaunchContext& context, const Wiring& wiring,
                  std::vector<std::string>& shortfalls);

}  // namespace evenkeel
