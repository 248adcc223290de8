#pragma once

#include <optional>

#include "base/domain/batch_spec.h"
#include "base/system/home.h"

namespace evenkeel {

/// This process's folder, variables, umask, niceness, limits and CPUs, and the shell that GNU parallel would
/// use.
LaunchContext currentLaunchContext();

/// The attempt of that home that this process is a part of, if it is.
std::optional<AttemptId> callerIn(const Home& home);

}  // namespace evenkeel
