#include <fmt/core.h>

#include <algorithm>

#include "analysis/report/text_table.h"
#include "base/domain/quantities.h"
#include "base/domain/shell_words.h"
#include "base/domain/text.h"
#include "cli/kernel_profile.h"
#include "cli/subcommands.h"
#include "client/session/console.h"
#include "client/session/traced_runs.h"
#include "record/kernel/analysis.h"

namespace evenkeel {
namespace {

double amountOf(const std::string& text, const char* option) {
  const auto amount = toNumber(trimmed(text));
  if (!amount || *amount < 0)
    throw Error(fmt::format("{} needs a number, not '{}'", option, printable(text, 40)));
  return *amount;
}

void readSizes(const Arguments& arguments, const char* option, std::array<double, 3>& sizes) {
  if (!arguments.has(option + 2)) return;
  std::string text = arguments.value(option + 2).value_or("");
  std::replace(text.begin(), text.end(), 'x', ',');
  const std::vector<std::string> parts = split(text, ',');
  if (parts.size() > sizes.size()) throw Error(fmt::format("{} has at most three dimensions", option));
  for (std::size_t d = 0; d < sizes.size(); ++d)
    sizes.at(d) = d < parts.size() ? amountOf(parts[d], option) : 1;
}

void estimateCounts(const Arguments& arguments, KernelFile& kernels) {
  std::map<std::string, double> given;
  std::vector<std::string> names;
  for (const KernelDescription& kernel : kernels)
    names.insert(names.end(), kernel.arguments.begin(), kernel.arguments.end());
  for (const std::string& setting : arguments.list("arg")) {
    const std::string name = setting.substr(0, setting.find('='));
    if (std::count(names.begin(), names.end(), name) == 0)
      throw Error(fmt::format("--arg: no kernel has an argument '{}'{}", printable(name, 40),
                              suggestion(name, names)));
    given[name] = amountOf(setting.substr(std::min(name.size() + 1, setting.size())), "--arg NAME=");
  }
  if (!arguments.has("size") && !arguments.has("global"))
    throw Error("counts for a launch need --size or --global");
  LaunchShape asked;
  readSizes(arguments, "--global", asked.global);
  const auto size = arguments.value("size");
  for (KernelDescription& kernel : kernels) {
    LaunchShape launch = kernel.launchOfSize(size ? amountOf(*size, "--size") : asked.global[0]);
    readSizes(arguments, "--global", launch.global);
    readSizes(arguments, "--local", launch.local);
    for (std::size_t i = 0; i < kernel.arguments.size(); ++i) {
      if (given.contains(kernel.arguments[i])) launch.arguments[i] = given[kernel.arguments[i]];
    }
    kernel.features = kernel.featuresFor(launch);
    if (size) kernel.features["data_size"].number = amountOf(*size, "--size");
  }
}

int features(const Arguments& arguments) {
  arguments.expectWords(2, 2);
  std::vector<std::string> options = commandWords(arguments.value("kernel-options").value_or(""), kAnySize);
  for (const char* letter : {"D", "I"}) {
    for (const std::string& value : arguments.values(letter))
      options.insert(options.end(), {fmt::format("-{}", letter), value});
  }
  KernelFile kernels = analyseKernelFile(Home::fromEnvironment(), arguments.words()[1], options);
  if (arguments.has("size") || arguments.has("global") || arguments.has("local") || arguments.has("arg"))
    estimateCounts(arguments, kernels);
  if (arguments.has("json")) return print(formatKernelFile(kernels));

  std::vector<std::string> headings{"FEATURE"};
  for (const KernelDescription& kernel : kernels) headings.push_back(">" + kernel.name);
  TextTable table(headings);
  for (const auto& [name, first] : kernels[0].features) {
    std::vector<std::string> cells{name};
    for (const KernelDescription& kernel : kernels) cells.push_back(kernel.features.at(name).asText());
    table.add(cells);
  }
  return print(table.text());
}

int recordedRuns(const Arguments& arguments) {
  arguments.expectWords(1, 1);
  Client client;
  std::string text = runsHeader();
  std::size_t skipped = 0;
  for (const BatchId batch : client.records().latestBatches(std::numeric_limits<std::uint32_t>::max())) {
    client.records().forEachJob(batch, [&](const JobRecord& job) {
      const auto trace = job.state == JobState::Done && !job.attempts.empty()
                             ? traceOf(client.home(), job.attempts.back())
                             : std::nullopt;
      if (!trace || trace->launches.empty()) return;
      try {
        text += runsRow(client.home(), trace->launches[0].kernel, std::nullopt, job.attempts.back(), *trace);
      } catch (const Error& failure) {
        if (skipped++ == 0) tell(fmt::format("job {} is left out: {}", toString(job.id), failure.what()));
      }
    });
  }
  if (skipped > 1) tell(counted(skipped, "job") + " are left out in all");
  return writeResult(arguments.value("output").value_or("-"), text);
}

int kernel(const Arguments& arguments) {
  const std::string action = arguments.action("features profile runs");
  if (action == "features") return features(arguments);
  return action == "profile" ? profileKernels(arguments) : recordedRuns(arguments);
}

}  // namespace

Subcommand kernelCommand() {
  return {"kernel",
          "features FILE.cl | profile -o RUNS.csv | runs [-o RUNS.csv]",
          "Measure OpenCL kernels: their code, or their times on your devices.\n"
          "profile times 20 standard programs at many sizes, and goes on where RUNS.csv ends.\n"
          "runs writes the same table from your own OpenCL jobs. 'evenkeel model train' reads both.",
          "evenkeel kernel features gemm.cl -D TILE=16 --size 1024 --json",
          {{"D", "NAME=VALUE", "define a macro", "features"},
           {"I", "FOLDER", "look there for included files", "features"},
           {"kernel-options", "'-cl-...'", "any other options that it is built with", "features"},
           {"size", "N", "estimate the work with N for each integer argument and dimension", "features"},
           {"global", "X,Y,Z", "the launch's work-items", "features"},
           {"local", "X,Y,Z", "its work-group", "features"},
           {"arg", "NAME=N", "the value of one integer argument", "features"},
           {"output o", "RUNS.csv", "the table to write", "profile runs"},
           {"budget", "TIME", "stop after this long; default 10m", "profile"},
           {"on", "LIST", "only these kinds or devices", "profile"},
           jsonOptionFor("features")},
          kernel};
}

}  // namespace evenkeel
