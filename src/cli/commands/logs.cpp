#include <fmt/core.h>

#include "base/domain/quantities.h"
#include "cli/subcommands.h"
#include "client/session/client.h"
#include "client/session/console.h"
#include "client/session/result_files.h"

namespace evenkeel {
namespace {

bool unfinished(const JobRecord& job) {
  return job.state == JobState::Queued || job.state == JobState::Running;
}

/// Prints the job's output as it comes, through all its further attempts.
void follow(Client& client, JobId id, const std::optional<std::string>& tag) {
  JobOutput output(client, {.tag = tag});
  for (std::uint32_t seen = 0;;) {
    const JobRecord job = client.records().job(id);
    if (!job.attempts.empty() && output.catchUp(job, job.attempts.back()))
      tell(fmt::format("job {} starts again on {}", toString(id), job.attempts.back().devices[0]));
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
  JobOutput(client, {.tag = tag})
      .catchUp(job, job.attempts[(chosen ? parseInteger(*chosen, "--attempt", 1, count) : count) - 1]);
}

void saveResults(Client& client, JobId target, const std::string& name) {
  if (name.empty()) throw Error("--results needs a name");
  const std::vector<std::string> columns = client.records().batch(target.batch).spec.argumentNames;
  ReplacementStrings strings;
  ResultFiles results({.name = name,
                       .pattern = CommandTemplate({name}, strings, {.columns = {columns}, .path = true}),
                       .argumentNames = columns});
  results.open();
  const auto save = [&](const JobRecord& job) {
    if (job.exitStatus() && !job.attempts.empty()) results.save(client, job, {});
  };
  target.number == 0 ? client.records().forEachJob(target.batch, save) : save(client.records().job(target));
}

int logs(const Arguments& arguments) {
  arguments.expectWords(1, 1);
  Client client;
  const JobId target = client.target(arguments.words()[0]);
  try {
    if (const auto name = arguments.value("results")) {
      saveResults(client, target, *name);
    } else if (target.number == 0) {
      const bool tagged = client.records().batch(target.batch).spec.tagged;
      client.records().forEachJob(target.batch,
                                  [&](const JobRecord& job) { printJob(client, job, arguments, tagged); });
    } else {
      const JobRecord job = client.records().job(target);
      if (job.attempts.empty() && !arguments.has("follow"))
        tell(fmt::format("job {} {}", toString(target),
                         job.spec.skipped() ? "was up to date, and did not run" : "has not started"));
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
           {"attempt", "N", "that attempt rather than the last"},
           {"results", "NAME", "save that of the finished jobs, as 'run --results' does"}},
          logs};
}

}  // namespace evenkeel
