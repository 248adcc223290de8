#pragma once

#include "analysis/report/json.h"
#include "protocol/messages/client_messages.h"

namespace evenkeel {

const char* stateOf(const message::DeviceStatus& status);
bool metered(const message::DeviceStatus& status);
/// Measured if it is metered, and otherwise from its configured watts.
Watts powerOf(const message::DeviceStatus& status);
Json deviceJson(const message::DeviceStatus& status);

}  // namespace evenkeel
