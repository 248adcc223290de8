#include "client/session/batch_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/domain/error.h"
#include "base/domain/limits.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "base/system/home.h"
#include "base/system/processes.h"
#include "client/grammar/halt_rule.h"
#include "client/session/job_features.h"
#include "client/session/launch_context.h"
#include "engine/policies/policies.h"
#include "worker/discovery/discovery.h"

namespace evenkeel {
namespace {

/// What -j0, "as many as possible", comes to under GNU parallel's usual limit on open files.
constexpr int kAsManyAsPossible = 250;

int parseJobCount(const std::string& text) {
  const auto cpus = static_cast<int>(allowedCpus().size());
  if (text.ends_with('%'))
    return std::clamp(
        cpus * parseInteger(text.substr(0, text.size() - 1), "-j's percentage", 1, 100'000) / 100, 1,
        limits::kSlots);
  const bool relative = text.starts_with('+') || text.starts_with('-');
  const int count = parseInteger(text, "-j", relative ? -limits::kSlots : 0, limits::kSlots);
  if (relative) return std::max(cpus + count, 1);
  return count == 0 ? kAsManyAsPossible : count;
}

int integerOption(const Arguments& arguments, const std::string& name, int otherwise, int least, int most) {
  const auto text = arguments.value(name);
  return text ? parseInteger(*text, "--" + name, least, most) : otherwise;
}

std::optional<Seconds> durationOption(const Arguments& arguments, const std::string& name) {
  const auto text = arguments.value(name);
  return text ? std::optional(parseDuration(*text, "--" + name)) : std::nullopt;
}

}  // namespace

std::vector<Option> needsOptions() {
  return {{"on", "LIST", "cpu (default), gpu, opencl, any, or kinds and names, with commas"},
          {"slots", "N", "slots that each job takes"},
          {"gpus", "N", "GPUs that each job takes"},
          {"memory", "SIZE", "RAM that each job needs"},
          {"gpu-memory", "SIZE", "video memory that each job needs"}};
}

std::vector<Option> goalOptions() {
  return {{"objective", "time|energy", "what plan minimises; default time"},
          {"deadline", "TIME", "the least energy that still ends within this time"},
          {"restartable", nullptr, "a straggler may be started afresh on a faster idle device"}};
}

std::vector<Option> batchOptions() {
  std::vector<Option> options = needsOptions();
  const std::vector<Option> goals = goalOptions();
  options.insert(options.end(), goals.begin(), goals.end());
  for (const Option& option : featureOptions()) options.push_back(option);
  options.insert(
      options.end(),
      {{"variant", "WHERE=COMMAND", "another command for a type or kind of device"},
       {"priority", "N", "higher goes first; default 0"},
       {"after", "BATCH", "start once that batch has succeeded"},
       {"estimate", "TIME", "what a job takes, until that has been learned"},
       {"policy", "NAME", "how jobs are placed; default plan"},
       {"in-order", nullptr, "start jobs in input order"},
       {"checkpoint-signal", "SIG", "on it, a job saves itself in $EVENKEEL_CHECKPOINT and exits with 85"},
       {"input", "PATH", "a file or folder to send to another machine"},
       {"output", "PATH", "a file or folder to bring back from it"},
       {"env", "NAME", "a variable to send to it; jobs on this machine get all"},
       {"jobs j max-procs maxprocs P", "N", "run at most N at once; above the slots, overbook CPUs"},
       {"keep-order k keeporder", nullptr, "print output in input order"},
       {"tag", nullptr, "put the arguments before each line of output"},
       {"arg-file a argfile", "FILE", "read arguments from FILE"},
       {"null 0", nullptr, "input items end with NUL"},
       {"colsep C col-sep", "REGEX", "split each input line into {1}, {2} ..."},
       {"header", ":", "the first input names the columns"},
       {"max-replace-args N maxreplaceargs", "N", "give each job N inputs"},
       {"quote q", nullptr, "quote the command's words"},
       {"retries", "N", "try a failing job N times in all, on other devices"},
       {"timeout", "TIME", "stop a job after this long"},
       {"halt halt-on-error haltonerror", "RULE", "stop early, such as now,fail=1"},
       {"joblog jl", "FILE", "log each finished job"},
       {"resume", nullptr, "skip the commands that are in the joblog"},
       {"resume-failed resumefailed", nullptr, "skip only those that succeeded"},
       {"dry-run dryrun dr", nullptr, "print the commands and run nothing"},
       {"will-cite no-notice", nullptr, "accepted for GNU parallel's sake"},
       {"bar", nullptr, "show progress and a summary, even without a terminal"},
       {"eta progress", nullptr, "the same as --bar, as is --progress"}});
  return options;
}

Needs readNeeds(const Arguments& arguments) {
  Needs needs{.on = arguments.list("on"),
              .slots = integerOption(arguments, "slots", 1, 1, 1'000'000),
              .gpus = integerOption(arguments, "gpus", 1, 1, limits::kDevices),
              .memory = parseSize(arguments.value("memory").value_or("0"), "--memory"),
              .gpuMemory = parseSize(arguments.value("gpu-memory").value_or("0"), "--gpu-memory"),
              .nvidiaMask = nvidiaMask(),
              .amdMask = amdMask()};
  needs.gpusOnly = arguments.has("gpus") && !arguments.has("variant");
  if (needs.on.empty() && !arguments.has("variant") && (arguments.has("gpus") || arguments.has("gpu-memory")))
    needs.on = {"gpu"};
  return needs;
}

void readGoal(const Arguments& arguments, BatchSpec& spec) {
  spec.deadline = durationOption(arguments, "deadline");
  spec.restartable = arguments.has("restartable");
  const std::string objective = arguments.value("objective").value_or(spec.deadline ? "energy" : "time");
  if (!isListed(objective, "time energy")) {
    throw Error(fmt::format("--objective cannot be '{}'{}", printable(objective, 40),
                            suggestion(objective, {"time", "energy"})));
  }
  spec.objective = objective == "energy" ? Objective::Energy : Objective::Time;
}

BatchSpec readSpec(const Arguments& arguments) {
  if (arguments.value("timeout").value_or("").ends_with('%'))
    throw Error("GNU parallel's --timeout as a percentage is not supported; give a time");
  BatchSpec spec{.needs = readNeeds(arguments),
                 .priority = integerOption(arguments, "priority", 0, -limits::kPriority, limits::kPriority),
                 .tries = std::max(integerOption(arguments, "retries", 1, 0, limits::kTries), 1),
                 .timeout = durationOption(arguments, "timeout"),
                 .estimate = durationOption(arguments, "estimate"),
                 .policy = arguments.value("policy").value_or(BatchSpec{}.policy),
                 .inOrder = arguments.has("in-order"),
                 .halt = parseHaltRule(arguments.value("halt").value_or("never")),
                 .launch = currentLaunchContext(),
                 .keepOrder = arguments.has("keep-order"),
                 .tagged = arguments.has("tag")};
  makePolicy(spec.policy);
  readGoal(arguments, spec);
  if ((spec.objective == Objective::Energy || spec.deadline) &&
      (spec.policy != "plan" || spec.inOrder || spec.needs.gpus > 1)) {
    throw Error("--objective energy and --deadline need the policy plan, without --in-order or --gpus");
  }
  for (const std::string& earlier : arguments.list("after")) spec.after.push_back(parseBatch(earlier));
  if (const auto jobs = arguments.value("jobs")) spec.needs.maxRunning = parseJobCount(*jobs);
  if (const auto signal = arguments.value("checkpoint-signal"))
    spec.checkpointSignal = parseSignal(*signal, "--checkpoint-signal");
  spec.exported = arguments.list("env");
  spec.needs.staged = arguments.has("input") || arguments.has("output");
  spec.needs.folder = spec.launch.folder;
  spec.needs.nested = insideJobOf(Home::fromEnvironment());
  return spec;
}

}  // namespace evenkeel
