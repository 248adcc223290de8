#pragma once

#include <sys/types.h>

#include <set>
#include <string>

namespace evenkeel {

/// Kills the processes of these sessions and of any in which one of the `markers` is in a process's
/// environment, with their descendants. It is for attempts whose keeper died. Returns whether any was still
/// there.
bool killOrphans(const std::set<std::string>& markers, std::set<pid_t> sessions);

}  // namespace evenkeel
