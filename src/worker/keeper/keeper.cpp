#include "worker/keeper/keeper.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/system/processes.h"
#include "base/system/service_log.h"
#include "worker/keeper/supervision.h"

namespace evenkeel {

int runKeeper(const Home& home) {
  enterService();
  KeeperState keeper(passedDescriptor(0));
  Descriptor lock = passedDescriptor(1);
  // Its jobs share its session, by which the agent finds them if the keeper is killed.
  ::setsid();
  // An agent in the foreground has a terminal or a script there, which its jobs must not read.
  ::dup2(openFile("/dev/null", O_RDWR).get(), STDIN_FILENO);

  while (const auto received = keeper.agent.receive()) {
    // Anything else is a Stop that crossed with the attempt's end.
    const auto* launch = std::get_if<message::Launch>(&*received);
    if (launch == nullptr) continue;
    Supervision supervision(keeper, home, *launch);
    message::Ended ended = supervision.run();

    const bool leftProcesses = ended.keeperRetires;
    ended.keeperRetires = leftProcesses || keeper.leaving;
    keeper.agent.send(ended);
    if (!ended.keeperRetires) continue;
    lock = {};
    if (leftProcesses) supervision.serveLeftovers();
    break;
  }
  return 0;
}

}  // namespace evenkeel
