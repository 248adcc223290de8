#include <fmt/core.h>

#include <filesystem>

#include "base/domain/text.h"
#include "base/system/clock.h"
#include "cli/subcommands.h"
#include "client/session/client.h"
#include "client/session/console.h"
#include "protocol/socket/local_socket.h"

namespace evenkeel {
namespace {

bool locked(const Home& home, const char* name) {
  return fileExists(home.lock(name)) && !lockFile(home.lock(name), false);
}

void tellOfJoinedAgents(const Home& home) {
  std::error_code none;
  for (const auto& entry : std::filesystem::directory_iterator(home.agents(), none)) {
    Home joined = home;
    joined.state = entry.path();
    if (locked(joined, "agent"))
      return tell("an agent that was started with --join runs on; Ctrl-C or SIGTERM stops it");
  }
}

int shutdown(const Arguments& arguments) {
  arguments.expectWords(0, 0);
  const Home home = Home::fromEnvironment();
  std::optional<message::Reply> reply;
  // An agent whose coordinator has died takes its leave from a new one.
  while (!reply && (locked(home, "coordinator") || locked(home, "agent"))) {
    CommandChannel channel(connectOrStart(home));
    if (const auto cause = whyStopped(channel)) tell(*cause);
    channel.send(message::Shutdown{arguments.has("wait")});
    reply = channel.receive();
  }
  if (const auto* refused = reply ? std::get_if<message::Refused>(&*reply) : nullptr)
    throw Error(refused->cause);
  const Seconds giveUp = awakeTime() + Seconds{10};
  for (const char* process : {"coordinator", "agent", "keepers"}) {
    while (reply && locked(home, process) && awakeTime() < giveUp && !tryConnect(home))
      sleepFor(Seconds{0.002});
  }
  const auto* done = reply ? std::get_if<message::Done>(&*reply) : nullptr;
  if (done != nullptr && !done->summary.empty()) tell(done->summary);
  if (done != nullptr && done->count > 0)
    tell(fmt::format("{} will go on at the next evenkeel command", counted(done->count, "unfinished batch")));
  tellOfJoinedAgents(home);
  return 0;
}

}  // namespace

Subcommand shutdownCommand() {
  return {"shutdown",
          "[--wait]",
          "Stop the coordinator and its own agent.\nQueued jobs are kept. Running jobs are stopped, and "
          "start afresh at the next evenkeel command.\nThose that can be moved get 45 s to be saved, and go "
          "on from there.",
          "evenkeel shutdown --wait",
          {{"wait", nullptr, "let running jobs finish first"}},
          shutdown};
}

}  // namespace evenkeel
