#pragma once

#include "base/system/home.h"
#include "protocol/messages/agent_messages.h"

namespace evenkeel {

/// This machine's devices, from devices.toml or else by discovery, as a Hello with no attempts yet.
/// Discovery runs in a child process, so a driver that crashes or hangs costs only its GPUs.
message::Hello takeInventory(const Home& home);

}  // namespace evenkeel
