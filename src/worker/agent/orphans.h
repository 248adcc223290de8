#pragma once

#include <sys/types.h>

#include <set>

#include "base/system/home.h"

namespace evenkeel {

/// Kills the processes of these sessions and of any in which a process has the mark or the marker of one of
/// the attempts, with their descendants. It is for attempts whose keeper died. Returns whether any was still
/// there.
bool killOrphans(const Home& home, const std::set<AttemptId>& attempts, std::set<pid_t> sessions);

}  // namespace evenkeel
