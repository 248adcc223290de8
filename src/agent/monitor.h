#pragma once

namespace evenkeel {

/// `evenkeel monitor`: is sent a Hello with the devices, and then sends their load about once a second.
/// It is a process of its own so that a GPU driver which hangs or crashes cannot take the agent with it.
int runMonitor();

}  // namespace evenkeel
