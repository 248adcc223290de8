#pragma once

#include "protocol/messages.h"
#include "schedule/effects.h"
#include "schedule/world.h"
#include "system/home.h"

namespace evenkeel {

/// What the agent needs to start an attempt: its command, and the environment for its device.
message::Launch launchFor(const World& world, const effect::Start& start, const Home& home);

}  // namespace evenkeel
