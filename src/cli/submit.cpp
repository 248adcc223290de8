#include <fmt/core.h>

#include "cli/batch_options.h"
#include "cli/console.h"
#include "cli/subcommands.h"

namespace evenkeel {
namespace {

int submit(const Arguments& arguments) {
  NewBatch batch = readBatch(arguments);
  if (arguments.has("dry-run")) return printDryRun(batch);
  if (batch.streamedJoblog) throw Error("submit needs a regular file for --joblog");
  const std::size_t jobs = batch.jobs.size();
  if (jobs == 0) tell("there is no input left to run, so the batch is empty");
  Client client;
  const BatchId id = submitBatch(client, std::move(batch));
  return print(arguments.has("json") ? fmt::format("{{\"batch\":{},\"jobs\":{}}}\n", id.value, jobs)
                                     : fmt::format("{}\n", id.value));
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
