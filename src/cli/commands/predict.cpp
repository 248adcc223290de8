#include <algorithm>
#include <array>

#include "analysis/report/json.h"
#include "analysis/report/progress_text.h"
#include "analysis/report/text_table.h"
#include "base/domain/quantities.h"
#include "base/domain/shell_words.h"
#include "base/domain/text.h"
#include "cli/command_parts.h"
#include "cli/subcommands.h"
#include "client/grammar/sources.h"
#include "client/inspect/command_inspector.h"
#include "client/session/batch_options.h"
#include "client/session/client.h"
#include "client/session/console.h"
#include "client/session/job_features.h"
#include "client/session/launch_context.h"

namespace evenkeel {
namespace {

/// One word is a whole command line. Several are quoted, as run quotes the arguments that it fills in.
std::string commandLine(std::vector<std::string> words) {
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (words[i].empty() || words[i].find_first_of(" \t\n'\"") != std::string::npos)
      words[i] = shellQuoted(words[i]);
  }
  return join(words, " ");
}

int predict(const Arguments& arguments) {
  arguments.expectWords(1, kAnySize);
  if (std::any_of(arguments.words().begin(), arguments.words().end(), Separators())) {
    throw Error("predict takes one whole command, with no ::: and no replacement strings");
  }
  message::Predict request;
  request.spec.needs = readNeeds(arguments);
  request.job.command.text = commandLine(arguments.words());
  if (request.spec.needs.on.empty()) request.spec.needs.on = {"any"};

  const Inspection inspection = inspectJobs(std::array{&request.job}, currentLaunchContext());
  if (inspection.cutShort) tell(kInspectionCutShort);
  request.job.command.clues = inspection.sharedClues();
  FeatureSource features(arguments);
  if (!features.pattern().empty()) features.describe(request.job.command, features.pattern());
  const auto reply = Client().ask<message::Predictions>(request);

  const CommandParts parts(request.job.command, inspection.shared, reply.explanation);
  const auto anyOf = [&](const auto& amount, const char* heading) {
    return std::any_of(reply.kinds.begin(), reply.kinds.end(), amount) ? std::string(">") + heading : "";
  };
  const auto size = [](Bytes bytes) { return bytes.value > 0 ? toString(bytes) : ""; };
  const auto sizeJson = [](Bytes bytes) { return bytes.value > 0 ? Json(bytes) : Json(); };
  TextTable table({"KIND", ">TIME", "80% RANGE", anyOf([](const auto& k) { return k.cpus; }, "CPUS"),
                   anyOf([](const auto& k) { return k.footprint.memory.value; }, "MEMORY"),
                   anyOf([](const auto& k) { return k.footprint.gpuMemory.value; }, "VIDEO MEMORY"),
                   "EVIDENCE"});
  Json list = Json::array();
  for (const auto& [kind, prediction, booked, cpus, fits] : reply.kinds) {
    const std::string evidence = prediction.runs == 0 && !features.pattern().empty() ? "the model in use"
                                 : prediction.runs == 0 ? "a guess: this program has not run yet"
                                                        : counted(prediction.runsOnKind, "run") + " here, " +
                                                              withThousands(prediction.runs) + " in all";
    table.add({kind, toString(prediction.median), rangeText(prediction), cpus > 0 ? std::to_string(cpus) : "",
               size(booked.memory), size(booked.gpuMemory), evidence + (fits ? "" : "; too little memory")});
    Json entry = Json::object({{"kind", kind},
                               {"predicted_s", prediction.median},
                               {"low_s", prediction.low()},
                               {"high_s", prediction.high()},
                               {"runs_on_kind", prediction.runsOnKind},
                               {"runs", prediction.runs},
                               {"memory_bytes", sizeJson(booked.memory)},
                               {"gpu_memory_bytes", sizeJson(booked.gpuMemory)},
                               {"cpus", cpus > 0 ? Json(cpus) : Json()},
                               {"fits", fits}});
    parts.addTo(entry);
    list.add(entry);
  }
  return arguments.has("json") ? printJson(list) : print(table.text() + parts.text());
}

}  // namespace

Subcommand predictCommand() {
  std::vector<Option> options = needsOptions();
  options[0].help = "cpu, gpu, opencl, any (default), or kinds and names, with commas";
  for (const Option& option : featureOptions()) options.push_back(option);
  options.push_back(kJsonOption);
  return {"predict",
          "[--on LIST] [--] COMMAND...",
          "Show what a command would take on each kind of device, and why.",
          "evenkeel predict -- python train.py --epochs 200",
          options,
          predict,
          true};
}

}  // namespace evenkeel
