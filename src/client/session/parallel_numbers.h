#pragma once

#include <optional>

#include "client/grammar/arguments.h"

namespace evenkeel {

/// A count or size as GNU parallel reads it: "2k" is 2,000 and "2K" is 2,048.
std::size_t parseScaled(const std::string& text, const std::string& option);
/// A number of jobs or threads: "4", "+1", "-1", "50%", or the name of a file that holds one of those.
int parseJobCount(const std::string& text, const char* option, int cpus);
bool namesFile(const std::string& jobCount);

/// What -S and --sshloginfile say of this machine: zero if no number of CPUs, and nothing if they are not
/// given. Throws an Error if they name another.
std::optional<int> localLogin(const Arguments& arguments);
/// What percentages are taken of.
int cpuCount(const Arguments& arguments);
/// The cap that the options put on the jobs that run at once.
std::optional<int> jobCap(const Arguments& arguments);
/// How many jobs GNU parallel would run at once.
inline int slotCount(const Arguments& arguments) { return jobCap(arguments).value_or(cpuCount(arguments)); }

}  // namespace evenkeel
