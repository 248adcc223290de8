#pragma once

#include "base/domain/batch_spec.h"
#include "base/system/home.h"

namespace evenkeel {

/// This process's folder, variables, umask and niceness, and the shell that GNU parallel would use.
LaunchContext currentLaunchContext();

bool insideJobOf(const Home& home);

}  // namespace evenkeel
