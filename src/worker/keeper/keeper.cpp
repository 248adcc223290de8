#include "worker/keeper/keeper.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "base/system/service_log.h"
#include "worker/keeper/supervision.h"

namespace evenkeel {

int runKeeper(const Home& home) {
  enterService();
  KeeperState keeper;
  // Its jobs share its session, by which the agent finds them if the keeper is killed.
  ::setsid();
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT}) ::sigaddset(&signals, signal);
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  keeper.signals = Descriptor(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));

  while (const auto received = keeper.agent.receive()) {
    // Anything else is a Stop that crossed with the attempt's end.
    const auto* launch = std::get_if<message::Launch>(&*received);
    if (launch == nullptr) continue;
    Supervision supervision(keeper, home, *launch);
    message::Ended ended = supervision.run();

    const bool leftProcesses = ended.keeperRetires;
    ended.keeperRetires = leftProcesses || keeper.leaving;
    keeper.agent.send(ended);
    if (leftProcesses) supervision.serveLeftovers();
    if (ended.keeperRetires) break;
  }
  return 0;
}

}  // namespace evenkeel
