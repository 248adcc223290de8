#include <fmt/core.h>

#include "analysis/report/comparison.h"
#include "analysis/report/page.h"
#include "cli/past_batch.h"
#include "cli/subcommands.h"
#include "client/session/console.h"

namespace evenkeel {
namespace {

int report(const Arguments& arguments) {
  arguments.expectWords(1, 1);
  const BatchId id = Client().batch(arguments.words()[0]);
  Client client;
  PastBatch past(client, id, std::nullopt);
  past.notes.insert(past.notes.begin(), "Measured, as the batch ran.");
  Comparison comparison(fmt::format("Batch {}", id.value), std::move(past.workload), std::move(past.notes));
  comparison.add(std::move(past.asItRan));
  if (const auto path = arguments.value("output")) writeResult(*path, reportPage(comparison));
  if (arguments.value("output") == "-") return 0;
  return arguments.has("json") ? printJson(entryJson(comparison, 0)) : print(comparisonText(comparison));
}

}  // namespace

Subcommand reportCommand() {
  return {"report",
          "BATCH [-o FILE.html]",
          "Show how a finished batch used its devices.\n'evenkeel simulate --batch BATCH --policy all' "
          "compares policies on it.",
          "evenkeel report 3 -o batch3.html",
          {{"output o", "FILE.html", "also write a page with a timeline and charts"}, kJsonOption},
          report};
}

}  // namespace evenkeel
