#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "protocol/messages/keeper_messages.h"

namespace evenkeel {

/// The words of a command that means the same with or without a shell, which then need not be started.
std::optional<std::vector<std::string>> plainWords(const std::string& command, const LaunchContext& context);

/// Starts the job in a process group of its own. Throws an Error that names what was missing.
/// It changes this process's CPU affinity and umask, which the job inherits.
pid_t startJob(const message::Launch& launch, int out, int err, const std::vector<int>& passed = {});

/// Where the job finds those passed: out of the way of the numbers that it expects to get.
inline constexpr int kFirstJobDescriptor = 198;

}  // namespace evenkeel
