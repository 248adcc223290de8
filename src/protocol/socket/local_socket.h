#pragma once

#include <sys/types.h>

#include <utility>

#include "base/system/files.h"
#include "base/system/home.h"

/// The socket in a home's state folder, which only its user can open.
namespace evenkeel {

inline std::string socketPath(const Home& home) { return home.state + "/socket"; }

/// Replaces any stale socket, so the caller must hold the coordinator's lock.
Descriptor listenAt(const Home& home);
void removeSocket(const Home& home);
/// Empty if nobody is waiting, or if it was another user.
Descriptor acceptOwnUser(int listener);

/// Of the process at the other end.
pid_t peerProcess(int socket);

/// Empty if no coordinator is listening.
Descriptor tryConnect(const Home& home);
/// Starts the coordinator if need be. Throws its own message if it cannot start.
Descriptor connectOrStart(const Home& home);

std::pair<Descriptor, Descriptor> makeSocketPair();

}  // namespace evenkeel
