#include "cli/subcommands.h"
#include "client/session/batch_options.h"
#include "client/session/batch_reader.h"

namespace evenkeel {
namespace {

int run(const Arguments& arguments) {
  BatchReader reader(arguments, BatchReader::For::Run);
  if (arguments.has("dry-run")) return printDryRun(reader, false);
  NewBatch batch = reader.first();
  if (batch.jobs.empty() && batch.spec.joblog.empty() && batch.intake == Intake::Sealed &&
      batch.spec.notify.empty())
    return 0;
  return runBatch(std::move(batch), arguments.has("bar") || arguments.has("eta"), &reader);
}

}  // namespace

Subcommand runCommand() {
  return {"run",
          "[OPTION...] [--] [COMMAND...] [::: ARG...]...",
          "Run a batch, wait for it, and print its output.\n"
          "Commands are written as for GNU parallel: ::: :::+ :::: {} {.} {/} {//} {/.} {#} {%} {1}.\n"
          "The exit status is the number of failed jobs, 101 for more than 100, or 255 for an error.",
          "evenkeel run --on gpu python train.py --lr {1} --epochs {2} ::: 0.1 0.01 ::: 5 50",
          batchOptions(),
          run,
          true};
}

}  // namespace evenkeel
