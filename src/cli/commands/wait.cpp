#include <unistd.h>

#include "cli/subcommands.h"
#include "client/session/console.h"
#include "client/session/follower.h"
#include "client/session/job_json.h"

namespace evenkeel {
namespace {

int wait(const Arguments& arguments) {
  arguments.expectWords(1, 1);
  const BatchId batch = parseBatch(arguments.words()[0]);
  Client client;
  const bool shown = arguments.has("bar") || ::isatty(STDERR_FILENO) == 1;
  const int status = followBatch(client, batch, {.showsProgress = shown, .showsSummary = shown});
  if (arguments.has("json"))
    printJson(batchJson(client.records().batch(batch), client.progress(batch, false)));
  return status;
}

}  // namespace

Subcommand waitCommand() {
  return {"wait",
          "BATCH",
          "Wait for a batch, and exit as run would.\nCtrl-C stops only the waiting. 'evenkeel logs BATCH' "
          "prints the output.",
          "evenkeel wait 3",
          {{"bar eta", nullptr, "show progress and a summary, even without a terminal"}, kJsonOption},
          wait};
}

}  // namespace evenkeel
