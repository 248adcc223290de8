#pragma once

#include "system/home.h"

namespace evenkeel {

/// `evenkeel agent`: reports this machine's devices and runs attempts on them.
///
/// It keeps each result until the coordinator has recorded it, and starts a new coordinator if the
/// old one dies. It is passed the lock that makes it the home's only agent.
int runAgent(const Home& home);

}  // namespace evenkeel
