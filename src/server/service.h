#pragma once

#include "base/system/home.h"

namespace evenkeel {

/// `evenkeel coordinator`: serves the home's socket until it is shut down or long idle.
/// It is passed the lock that makes it the only one, and a pipe for the reason if it cannot start.
int runCoordinator(const Home& home);

}  // namespace evenkeel
