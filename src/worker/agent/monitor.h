#pragma once

#include "base/system/files.h"
#include "protocol/messages/agent_messages.h"

namespace evenkeel {

/// `evenkeel monitor`: is sent a Hello with the devices, and then sends their load about once a second.
/// It is a process of its own so that a GPU driver which hangs or crashes cannot take the agent with it.
int runMonitor();

/// Tells a new monitor its devices, and waits a little for its first reading of the GPUs.
message::Telemetry briefMonitor(const Descriptor& socket, const Inventory& inventory);

}  // namespace evenkeel
