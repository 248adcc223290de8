#pragma once

#include "base/system/home.h"
#include "protocol/messages/agent_messages.h"

namespace evenkeel {

/// Gives a job from another machine this one's variables and, if it is staged, a scratch folder. Returns
/// false if its folder is missing here.
bool adaptToThisMachine(message::Launch& launch, const Home& home);

/// Fills in whether this machine sees that file in that folder.
message::CheckFolder checked(message::CheckFolder question);

}  // namespace evenkeel
