#pragma once

#include "base/system/home.h"

namespace evenkeel {

/// `evenkeel keeper`: runs one attempt after another for the agent.
///
/// It adopts every orphan of its job, so the job's processes are exactly its descendants, whatever
/// sessions they start. If the agent dies it ends them all, and only then lets go of the lock for
/// which the next agent waits. It is passed the socket to the agent, and that lock.
int runKeeper(const Home& home);

}  // namespace evenkeel
