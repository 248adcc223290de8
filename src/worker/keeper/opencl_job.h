#pragma once

#include "base/system/home.h"
#include "protocol/messages/keeper_messages.h"

namespace evenkeel {

/// Sets the variables that load the layer into the job and tell it which device to show.
message::Launch withOpenClLayer(message::Launch launch, const Home& home);

/// Adds what the layer recorded.
void readTrace(const message::Launch& launch, const Home& home, AttemptResult& result);

}  // namespace evenkeel
