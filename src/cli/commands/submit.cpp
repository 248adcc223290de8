#include "cli/subcommands.h"
#include "client/session/batch_options.h"
#include "client/session/console.h"
#include "client/session/new_batch.h"

namespace evenkeel {
namespace {

int submit(const Arguments& arguments) {
  NewBatch batch = readBatch(arguments);
  if (arguments.has("dry-run")) return printDryRun(batch, arguments.has("json"));
  if (batch.streamedJoblog) throw Error("submit needs a regular file for --joblog");
  if (batch.jobs.empty()) tell("there is no input left to run, so the batch is empty");
  return detachBatch(std::move(batch), arguments.has("json"));
}

}  // namespace

Subcommand submitCommand() {
  std::vector<Option> options = batchOptions();
  options.push_back(kJsonOption);
  return {"submit",
          "[OPTION...] [--] [COMMAND...] [::: ARG...]...",
          "Queue a batch, print its number, and return.\nIt takes the arguments of run. The batch is on disk "
          "once its number is printed.",
          "batch=$(evenkeel submit xz -k ::: *.log); evenkeel wait $batch",
          options,
          submit,
          true};
}

}  // namespace evenkeel
