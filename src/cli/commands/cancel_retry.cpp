#include "cli/subcommands.h"
#include "client/session/client.h"
#include "client/session/console.h"

namespace evenkeel {
namespace {

template <class Request>
int askForEach(const Arguments& arguments) {
  arguments.expectWords(1, kAnySize);
  std::vector<JobId> targets;
  for (const std::string& word : arguments.words()) targets.push_back(parseTarget(word));
  Client client;
  for (const JobId target : targets) tell(client.ask<message::Done>(Request{target}).summary);
  return 0;
}

}  // namespace

Subcommand cancelCommand() {
  return {"cancel",
          "BATCH|JOB...",
          "Cancel batches or jobs.\nRunning jobs get SIGTERM, and SIGKILL two seconds later, with all that "
          "they started.",
          "evenkeel cancel 3.7",
          {},
          askForEach<message::Cancel>};
}

Subcommand retryCommand() {
  return {"retry",
          "BATCH|JOB...",
          "Queue failed and cancelled jobs again.",
          "evenkeel retry 3 && evenkeel wait 3",
          {},
          askForEach<message::Retry>};
}

}  // namespace evenkeel
