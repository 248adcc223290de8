#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/batch_options.h"
#include "cli/console.h"
#include "cli/follower.h"
#include "cli/job_output.h"
#include "cli/subcommands.h"

namespace evenkeel {
namespace {

/// Returns only once the jobs' processes are gone, so that the prompt comes back to a quiet machine.
void cancelAndWait(Client& client, BatchId batch) {
  client.ask<message::Done>(message::Cancel{{batch, 0}});
  for (auto progress = client.progress(batch, false); !progress.ended && progress.counts.running > 0;) {
    progress = client.ask<message::Progress>(message::Watch{batch, progress.counts.ended()});
  }
}

int run(const Arguments& arguments) {
  NewBatch batch = readBatch(arguments);
  if (arguments.has("dry-run")) return printDryRun(batch);
  if (batch.jobs.empty() && batch.spec.joblog.empty()) return 0;
  return runBatch(std::move(batch), arguments.has("bar") || arguments.has("eta"));
}

}  // namespace

int runBatch(NewBatch batch, bool barAsked) {
  const bool terminal = ::isatty(STDERR_FILENO) == 1;
  // A program that reads our output may write to the terminal in the middle of the bar.
  struct stat output {};
  const bool piped = ::fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode);
  const FollowOptions options{.printsOutput = true,
                              .showsProgress = barAsked || (terminal && !piped),
                              .showsSummary = barAsked || terminal,
                              .streamedJoblog = batch.streamedJoblog};
  Client client;
  catchInterrupts();
  const BatchId id = submitBatch(client, std::move(batch));
  try {
    return followBatch(client, id, options);
  } catch (const OutputAbandoned& abandoned) {
    const bool running = !client.progress(id, false).ended;
    cancelAndWait(client, id);
    if (running) tell(fmt::format("batch {0} is cancelled; 'evenkeel retry {0}' runs the rest", id.value));
    dieOf(abandoned.signal);
  }
}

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
