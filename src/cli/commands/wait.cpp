#include <unistd.h>

#include "cli/subcommands.h"
#include "client/session/console.h"
#include "client/session/follower.h"
#include "client/session/job_json.h"
#include "client/session/launch_context.h"

namespace evenkeel {
namespace {

/// A job would wait for ever for its own batch.
std::vector<BatchId> unfinishedElsewhere(Client& client) {
  std::vector<BatchId> batches = client.records().unfinishedBatches();
  for (auto caller = callerIn(client.home()); caller;) {
    const std::optional<JobRecord> job = client.records().jobRunning(*caller);
    if (!job) break;
    std::erase(batches, job->id.batch);
    const BatchSpec spec = client.records().batch(job->id.batch).spec;
    caller = spec.needs.nested ? std::optional(spec.caller) : std::nullopt;
  }
  return batches;
}

int wait(const Arguments& arguments) {
  constexpr int kMostCounted = 101;
  Client client;
  std::vector<BatchId> batches;
  for (const std::string& word : arguments.words()) {
    const BatchId id = client.records().batch(client.batch(word)).id;
    if (std::count(batches.begin(), batches.end(), id) == 0) batches.push_back(id);
  }
  if (arguments.words().empty()) batches = unfinishedElsewhere(client);
  const bool shown = arguments.has("bar") || ::isatty(STDERR_FILENO) == 1;
  Json list = Json::array();
  int sum = 0;
  for (const BatchId id : batches) {
    const int status = followBatch(client, id, {.showsProgress = shown, .showsSummary = shown});
    sum = batches.size() == 1 ? status : std::min(sum + status, kMostCounted);
    if (!arguments.has("json")) continue;
    const Json json = batchJson(client.records().batch(id), client.progress(id, false));
    arguments.words().size() == 1 ? void(list = json) : list.add(json);
  }
  if (arguments.has("json")) printJson(list);
  return sum;
}

}  // namespace

Subcommand waitCommand() {
  return {"wait",
          "[BATCH...]",
          "Wait for those batches, or all that are unfinished, and exit as run would.\nCtrl-C stops only the "
          "waiting. 'evenkeel logs BATCH' "
          "prints the output.",
          "evenkeel wait 3",
          {{"bar eta", nullptr, "show progress and a summary, even without a terminal"}, kJsonOption},
          wait};
}

}  // namespace evenkeel
