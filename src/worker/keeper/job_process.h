#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/system/user_process.h"
#include "protocol/messages/keeper_messages.h"

namespace evenkeel {

/// The words of a command that means the same with or without a shell, which then need not be started.
std::optional<std::vector<std::string>> plainWords(const std::string& command, const LaunchContext& context);

/// Starts the job in a process group of its own. Throws an Error that names what was missing. `warning` tells
/// what it lacks of its submitter's surroundings. It changes this process's CPU affinity, which the job
/// inherits.
pid_t startJob(const message::Launch& launch, const Wiring& wiring, std::string& warning);

}  // namespace evenkeel
