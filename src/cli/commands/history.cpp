#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "analysis/report/json.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "base/system/text_file.h"
#include "cli/subcommands.h"
#include "client/inspect/command_inspector.h"
#include "client/session/client.h"
#include "client/session/console.h"
#include "client/session/launch_context.h"
#include "record/tables/history_table.h"
#include "record/tables/joblog.h"

namespace evenkeel {
namespace {

Json exampleJson(const Example& example) {
  Json inputs = Json::array();
  for (const InputFile& input : example.command.inputs)
    inputs.add(Json::object({{"path", input.path}, {"size_bytes", input.size}}));
  return Json::object(
      {{"command", displayCommand(example.command.text)},
       {"kind", example.kind},
       {"elapsed_s", example.elapsed},
       {"finished", !example.lowerBound},
       {"width", example.width},
       {"inputs", inputs},
       {"peak_memory_bytes", example.usage.memory.value > 0 ? Json(example.usage.memory) : Json()},
       {"peak_gpu_memory_bytes", example.usage.gpuMemory.value > 0 ? Json(example.usage.gpuMemory) : Json()},
       {"cores", example.usage.cores > 0 ? Json(example.usage.cores) : Json()},
       {"measured_watts", example.power.value > 0 ? Json(example.power) : Json()}});
}

int exportHistory(const Arguments& arguments) {
  arguments.expectWords(1, 2);
  std::string text(kHistoryHeader);
  Json list = Json::array();
  Client().records().forEachExample([&](const Example& example) {
    if (!arguments.has("json")) {
      text += historyRow(example);
      return;
    }
    list.add(exampleJson(example));
  });
  if (arguments.has("json")) text = list.text() + '\n';
  return writeResult(arguments.words().size() == 1 ? "-" : arguments.words()[1], text);
}

/// A joblog does not say what hardware it ran on. Unless told, take it for this machine's CPUs.
std::string kindForJoblog(Client& client, const Arguments& arguments) {
  std::vector<std::string> kinds;
  std::vector<std::string> cpuKinds;
  for (const auto& status : client.ask<message::DeviceList>(message::ListDevices{}).devices) {
    if (std::count(kinds.begin(), kinds.end(), status.device.kind) > 0) continue;
    kinds.push_back(status.device.kind);
    if (status.device.type == DeviceType::Cpu) cpuKinds.push_back(status.device.kind);
  }
  if (const auto chosen = arguments.value("kind")) {
    if (std::count(kinds.begin(), kinds.end(), *chosen) > 0) return *chosen;
    throw Error(fmt::format("--kind: no kind of device is '{}'{}", printable(*chosen, 60),
                            suggestion(*chosen, kinds)));
  }
  if (kinds.size() == 1 || cpuKinds.size() == 1) return kinds.size() == 1 ? kinds[0] : cpuKinds[0];
  throw Error(fmt::format("a joblog does not say which device ran its jobs; add --kind with one of {}",
                          printable(join(kinds, ", "), 300)));
}

std::vector<Example> examplesFromJoblog(const std::vector<JoblogEntry>& entries, const std::string& kind,
                                        bool otherHosts) {
  // The log has milliseconds, so a zero there is some shorter time.
  constexpr Seconds kResolution{0.0005};
  std::vector<Example> examples;
  for (const JoblogEntry& entry : entries) {
    if (!entry.succeeded || (entry.host != ":" && !otherHosts)) continue;
    examples.push_back(
        {.command = {entry.command}, .kind = kind, .elapsed = std::max(entry.elapsed, kResolution)});
  }
  std::vector<Command*> commands;
  commands.reserve(examples.size());
  for (Example& example : examples) commands.push_back(&example.command);
  if (inspectCommands(commands, currentLaunchContext()).cutShort) tell(kInspectionCutShort);
  // Scripts, settings and variables may have changed since.
  for (Command* command : commands) command->clues.clear();
  if (examples.size() < entries.size()) {
    tell(fmt::format("left out {} that failed{}", counted(entries.size() - examples.size(), "row"),
                     otherHosts ? "" : " or ran on another host"));
  }
  return examples;
}

int importHistory(const Arguments& arguments) {
  constexpr std::size_t kExamplesPerRequest = 1000;
  arguments.expectWords(2, 2);
  const std::string& path = arguments.words()[1];
  std::string text = readText(path);
  Client client;
  std::vector<Example> examples;
  if (looksLikeJoblog(text)) {
    const std::vector<JoblogEntry> entries = parseJoblog(std::move(text), path);
    examples = examplesFromJoblog(entries, kindForJoblog(client, arguments), arguments.has("kind"));
  } else {
    examples = parseHistory(std::move(text), path);
  }
  const auto done = client.ask<message::Done>(message::Import{}, [&](CommandChannel& channel) {
    for (std::size_t first = 0; first < examples.size(); first += kExamplesPerRequest) {
      const auto part =
          std::span(examples).subspan(first, std::min(kExamplesPerRequest, examples.size() - first));
      channel.send(message::Examples{{part.begin(), part.end()}});
    }
  });
  if (!done.summary.empty()) tell(done.summary);
  if (arguments.has("json"))
    return printJson(Json::object({{"imported", done.count}, {"already_known", done.skipped}}));
  tell(fmt::format("learned from {}{}", counted(done.count, "run"),
                   done.skipped == 0 ? "" : fmt::format("; {} known already", withThousands(done.skipped))));
  return 0;
}

int pruneHistory(const Arguments& arguments) {
  arguments.expectWords(1, 1);
  const auto age = arguments.value("older-than");
  const auto done =
      Client().ask<message::Done>(message::Prune{age ? parseDuration(*age, "--older-than") : Seconds{0}});
  if (arguments.has("json")) return printJson(Json::object({{"batches_removed", done.count}}));
  tell(done.summary);
  return 0;
}

int history(const Arguments& arguments) {
  const std::string action = arguments.action("export import prune");
  if (action == "export") return exportHistory(arguments);
  return action == "import" ? importHistory(arguments) : pruneHistory(arguments);
}

}  // namespace

Subcommand historyCommand() {
  return {"history",
          "export [FILE] | import FILE | prune",
          "Export or import what was learned, or remove old batches.\n"
          "import reads an export or a GNU parallel joblog. prune removes finished batches and their\n"
          "output, and keeps what was learned from them.",
          "evenkeel history import old.joblog --kind v100",
          {{"kind", "KIND", "the kind that a joblog's jobs ran on", "import"},
           {"older-than", "TIME", "only batches that ended this long ago", "prune"},
           kJsonOption},
          history};
}

}  // namespace evenkeel
