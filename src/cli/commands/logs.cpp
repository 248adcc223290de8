#include <fmt/core.h>

#include "base/domain/quantities.h"
#include "cli/subcommands.h"
#include "client/session/client.h"
#include "client/session/console.h"
#include "client/session/job_output.h"

namespace evenkeel {
namespace {

bool unfinished(const JobRecord& job) {
  return job.state == JobState::Queued || job.state == JobState::Running;
}

/// Prints the job's output as it comes, through all its further attempts.
void follow(Client& client, JobId id, const std::optional<std::string>& tag) {
  AttemptId shown;
  std::vector<OutputCopier> streams;
  for (std::uint32_t seen = 0;;) {
    const JobRecord job = client.records().job(id);
    for (OutputCopier& stream : streams) stream.copy();
    if (!job.attempts.empty() && job.attempts.back().id != shown) {
      const AttemptRecord& attempt = job.attempts.back();
      if (!streams.empty() && !attempt.follows.empty()) {
        shown = attempt.id;
        for (OutputCopier& stream : streams) stream.goOnWith(attempt);
        continue;
      }
      if (!streams.empty()) tell(fmt::format("job {} starts again on {}", toString(id), attempt.devices[0]));
      shown = attempt.id;
      streams.clear();
      for (const Stream stream : {Stream::Out, Stream::Err})
        streams.emplace_back(client, attempt, stream, tag);
      continue;
    }
    if (!unfinished(job)) return;
    seen = client.ask<message::Progress>(message::Watch{id.batch, seen}).counts.ended();
  }
}

void printJob(Client& client, const JobRecord& job, const Arguments& arguments, bool tagged) {
  std::optional<std::string> tag;
  if (tagged || arguments.has("tag")) tag = tagged ? job.spec.tag : job.command();
  if (arguments.has("follow") && unfinished(job)) return follow(client, job.id, tag);
  if (job.attempts.empty()) return;
  const auto count = static_cast<int>(job.attempts.size());
  const auto chosen = arguments.value("attempt");
  printOutput(client, job.attempts[(chosen ? parseInteger(*chosen, "--attempt", 1, count) : count) - 1], tag);
}

int logs(const Arguments& arguments) {
  arguments.expectWords(1, 1);
  Client client;
  const JobId target = client.target(arguments.words()[0]);
  try {
    if (target.number == 0) {
      const bool tagged = client.records().batch(target.batch).spec.tagged;
      client.records().forEachJob(target.batch,
                                  [&](const JobRecord& job) { printJob(client, job, arguments, tagged); });
    } else {
      const JobRecord job = client.records().job(target);
      if (job.attempts.empty() && !arguments.has("follow"))
        tell(fmt::format("job {} has not started", toString(target)));
      printJob(client, job, arguments, false);
    }
  } catch (const OutputAbandoned& abandoned) {
    dieOf(abandoned.signal);
  }
  return 0;
}

}  // namespace

Subcommand logsCommand() {
  return {"logs",
          "JOB|BATCH [--follow]",
          "Print a job's output, or a batch's in input order.\nWhat the job wrote to standard error goes to "
          "standard error.",
          "evenkeel logs 3.7 --follow",
          {{"follow f", nullptr, "go on printing until it ends"},
           {"tag", nullptr, "put the job's command before each line"},
           {"attempt", "N", "that attempt rather than the last"}},
          logs};
}

}  // namespace evenkeel
