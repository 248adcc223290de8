#include "cli/commands/why.h"

#include <fmt/core.h>

#include <set>

#include "cli/client.h"
#include "cli/console.h"
#include "cli/job_json.h"
#include "cli/subcommands.h"
#include "cli/traced_runs.h"
#include "domain/quantities.h"
#include "domain/text.h"
#include "report/progress_text.h"
#include "report/text_table.h"

namespace evenkeel {
namespace {

template <class Value>
std::string textOrBlank(const std::optional<Value>& value) {
  return value ? toString(*value) : "";
}

Json reasonJson(const Reason& reason) {
  Json options = Json::array();
  for (const Reason::Option& option : reason.options) {
    options.add(Json::object({{"kind", option.kind},
                              {"predicted_s", option.predicted},
                              {"booked_for_s", option.bookedFor},
                              {"energy_j", option.energy},
                              {"energy_learned", option.energyLearned},
                              {"work_s", (option.predicted - option.transfer) / option.delay},
                              {"transfer_s", option.transfer},
                              {"delay", option.delay}}));
  }
  return Json::object({{"rule", reason.rule},
                       {"batch_ends_in_s", reason.batchEndsIn},
                       {"yalb_delay", reason.yalbDelay},
                       {"neuro_delay", reason.neuroDelay},
                       {"options", options}});
}

std::string attemptText(const AttemptRecord& attempt, const Reason& reason) {
  std::string text = fmt::format("on {}: {}\n", join(attempt.devices, ","), reason.rule);
  const std::uint32_t runs = attempt.prediction.runs;
  text += fmt::format(
      "  predicted {} (80% range {}), {}\n", toString(attempt.prediction.median),
      rangeText(attempt.prediction),
      runs == 0 ? "before any run of this program" : "from " + counted(runs, "run") + " of this program");
  if (!reason.options.empty()) {
    const Reason::Option& chosen = reason.options[0];
    text += fmt::format("  that is {} of work times a delay of {:.2f} for other people's load\n",
                        toString((chosen.predicted - chosen.transfer) / chosen.delay), chosen.delay);
    if (chosen.transfer > Seconds{0})
      text += fmt::format("  and {} more to move its files\n", toString(chosen.transfer));
  }
  if (attempt.result && attempt.result->power.value > 0)
    text += fmt::format("  the device drew {:.0f} W for such jobs, measured\n", attempt.result->power.value);
  if (attempt.result && attempt.result->elapsed == Seconds{0}) {
    text += fmt::format("  {}\n", endingText(*attempt.result));
  } else if (attempt.result) {
    text += fmt::format("  took {}, {}; {} of CPU time, {} at peak\n", toString(attempt.result->elapsed),
                        endingText(*attempt.result), toString(attempt.result->cpuTime),
                        toString(attempt.result->peakMemory));
  } else {
    text += fmt::format("  running for {}\n", toString(elapsedOf(attempt)));
  }
  if (reason.batchEndsIn)
    text += fmt::format("  the plan then had the batch end in {}\n", toString(*reason.batchEndsIn));
  const bool watts = !reason.options.empty() && reason.options[0].energy;
  TextTable table({"  KIND", ">PREDICTED", ">DELAY", ">BOOKED FOR", watts ? ">ENERGY" : "", ""});
  for (const Reason::Option& option : reason.options) {
    table.add({"  " + option.kind, toString(option.predicted), fmt::format("{:.2f}", option.delay),
               textOrBlank(option.bookedFor), textOrBlank(option.energy),
               !option.energy         ? ""
               : option.energyLearned ? "estimated from measured runs"
                                      : "estimated from active_watts"});
  }
  return reason.options.size() > 1 || watts ? text + table.text() : text;
}

Json traceJson(const Trace& trace) {
  Json launches = Json::array();
  for (const Trace::Launch& launch : trace.launches) {
    launches.add(
        Json::object({{"kernel", launch.kernel},
                      {"count", launch.count},
                      {"global", std::vector(launch.shape.global.begin(), launch.shape.global.end())}}));
  }
  return Json::object({{"launches", launches},
                       {"to_device_bytes", trace.toDevice},
                       {"from_device_bytes", trace.fromDevice},
                       {"compiling_s", trace.compiling}});
}

std::string traceText(const Trace& trace) {
  double launches = 0;
  std::set<std::string> kernels;
  for (const Trace::Launch& launch : trace.launches) {
    launches += launch.count;
    kernels.insert(launch.kernel);
  }
  if (kernels.empty()) return "  OpenCL: no kernel was launched\n";
  std::string text =
      fmt::format("  OpenCL: {:.0f} {} ({}), {} in, {} out", launches, launches == 1 ? "launch" : "launches",
                  printable(join({kernels.begin(), kernels.end()}, ", "), 200), toString(trace.toDevice),
                  toString(trace.fromDevice));
  if (trace.compiling >= Seconds{0.001})
    text += fmt::format("; {} of compiling was not learned as run time", toString(trace.compiling));
  return text + '\n';
}

std::string waitingText(Client& client, const JobRecord& job) {
  const message::Progress progress = client.progress(job.id.batch, true);
  if (!progress.obstacle.empty()) return progress.obstacle;
  return fmt::format("waiting for its turn; it gets a device only when it starts. Its batch has {}; {}",
                     countsText(progress.counts), remainingText(progress.remaining, progress.guess));
}

std::string silenceText(Client& client, const std::string& device) {
  const std::string machine = machineOf(device);
  if (machine.empty()) return "";
  for (const message::DeviceStatus& status :
       client.ask<message::DeviceList>(message::ListDevices{}).devices) {
    if (status.device.name == device && status.online) return "";
  }
  return fmt::format(
      "{} is out of touch. If it stays so, the job runs again elsewhere when its lease ends.\n", machine);
}

int why(const Arguments& arguments) {
  arguments.expectWords(1, 1);
  const JobId id = parseTarget(arguments.words()[0]);
  if (id.number == 0) throw Error(fmt::format("why needs a job, such as {}.1", id.batch.value));
  Client client;
  Records& records = client.records();
  const JobRecord job = records.job(id);
  if (arguments.has("json")) {
    const std::string policy = records.batch(id.batch).spec.policy;
    const auto waiting =
        job.state == JobState::Queued ? std::optional(waitingText(client, job)) : std::nullopt;

    Json json = jobJson(job, [&](const AttemptRecord& attempt, Json& fields) {
      fields.set("reason", reasonJson(records.reasonFor(attempt.id)));
      if (const auto trace = traceOf(client.home(), attempt)) fields.set("opencl", traceJson(*trace));
    });
    return printJson(json.set("policy", policy).set("waiting_for", waiting));
  }
  return print(whyText(client, job));
}

}  // namespace

std::string whyText(Client& client, const JobRecord& job) {
  Records& records = client.records();
  std::string text = fmt::format("job {} {} {}, under the policy {}: {}\n", toString(job.id),
                                 job.state == JobState::Failed ? "has" : "is", stateName(job.state),
                                 records.batch(job.id.batch).spec.policy, printable(job.command()));
  for (std::size_t i = 0; i < job.attempts.size(); ++i) {
    text += fmt::format("attempt {} {}", i + 1,
                        attemptText(job.attempts[i], records.reasonFor(job.attempts[i].id)));
    if (const auto trace = traceOf(client.home(), job.attempts[i])) text += traceText(*trace);
  }
  if (job.state == JobState::Running && !job.attempts.empty())
    return text + silenceText(client, job.attempts.back().devices.at(0));
  return job.state == JobState::Queued ? text + "It is " + waitingText(client, job) + ".\n" : text;
}

Subcommand whyCommand() {
  return {"why",
          "JOB",
          "Explain where a job ran, or why it waits.\nThe figures are those that the decision was made from.",
          "evenkeel why 3.7",
          {kJsonOption},
          why};
}

}  // namespace evenkeel
