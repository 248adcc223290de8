#include "protocol/socket/local_socket.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>

#include "base/domain/error.h"
#include "base/system/clock.h"
#include "base/system/processes.h"

namespace evenkeel {
namespace {

/// An address holds 107 bytes, so the path goes through the open folder, however deep that is.
class Address {
 public:
  explicit Address(const Home& home) : folder_(tryOpen(home.state, O_PATH | O_DIRECTORY)) {
    address_.sun_family = AF_UNIX;
    fmt::format("/proc/self/fd/{}/socket", folder_.get())
        .copy(address_.sun_path, sizeof address_.sun_path - 1);
  }
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }

 private:
  Descriptor folder_;
  sockaddr_un address_{};
};

Descriptor newSocket() {
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket) throwSystemError("cannot make a socket");
  return socket;
}

ucred peerOf(int socket) {
  ucred peer{.uid = static_cast<uid_t>(-1)};
  socklen_t size = sizeof peer;
  ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

bool peerIsThisUser(int socket) { return peerOf(socket).uid == ::geteuid(); }

}  // namespace

pid_t peerProcess(int socket) { return peerOf(socket).pid; }

Descriptor listenAt(const Home& home) {
  removeSocket(home);
  Descriptor socket = newSocket();
  if (::bind(socket.get(), Address(home).get(), sizeof(sockaddr_un)) != 0 ||
      ::chmod(socketPath(home).c_str(), 0600) != 0 || ::listen(socket.get(), SOMAXCONN) != 0) {
    throwSystemError("cannot listen at " + socketPath(home));
  }
  setBlocking(socket.get(), false);
  return socket;
}

void removeSocket(const Home& home) { ::unlink(socketPath(home).c_str()); }

Descriptor acceptOwnUser(int listener) {
  Descriptor socket(::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
  return socket && peerIsThisUser(socket.get()) ? std::move(socket) : Descriptor{};
}

Descriptor tryConnect(const Home& home) {
  Descriptor socket = newSocket();
  if (::connect(socket.get(), Address(home).get(), sizeof(sockaddr_un)) != 0) return {};
  if (!peerIsThisUser(socket.get()))
    throw Error(fmt::format("the home {} is in use by another user", home.state));
  return socket;
}

Descriptor connectOrStart(const Home& home) {
  constexpr Seconds kPatience{60};
  constexpr int kMostStarts = 20;
  const Seconds giveUp = awakeTime() + kPatience;
  for (int starts = 0; starts < kMostStarts && awakeTime() < giveUp;) {
    if (Descriptor socket = tryConnect(home)) return socket;
    makeFolders(home.state);
    // The lock goes to the coordinator, so of several first commands exactly one starts it.
    Descriptor lock = lockFile(home.lock("coordinator"), false);
    if (!lock) {
      sleepFor(Seconds{0.005});
      continue;
    }
    Pipe report = makePipe();
    spawnService(home, "coordinator", {lock.get(), report.writer.get()});
    ++starts;
    lock = {};
    report.writer = {};
    const std::string failure = readAll(report.reader.get(), "the coordinator's report");
    if (!failure.empty()) throw Error(failure);
  }
  throw Error(
      fmt::format("the coordinator does not start or answer; see {}. If that folder is shared between "
                  "machines, give each its own EVENKEEL_HOME",
                  home.serviceLog()));
}

std::pair<Descriptor, Descriptor> makeSocketPair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throwSystemError("cannot make a socket pair");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace evenkeel
