#pragma once

#include <set>
#include <string>

namespace evenkeel {

/// Kills the processes that carry one of these environment entries, with their sessions and
/// descendants. It is for attempts whose keeper died. Returns whether any was still there.
bool killMarked(const std::set<std::string>& markers);

}  // namespace evenkeel
