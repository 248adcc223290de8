#include "analysis/report/page.h"

#include <fmt/format.h>

#include "base/domain/text.h"

namespace evenkeel {
namespace {

/// Runs go in as columns of plain numbers, which keeps a page of 100,000 jobs small and quick to parse.
template <class Value>
std::string column(const char* name, const Schedule& schedule, const Value& value) {
  std::string text = fmt::format("\"{}\":[", name);
  for (const Schedule::Run& run : schedule.runs)
    fmt::format_to(std::back_inserter(text), "{}{}", text.back() == '[' ? "" : ",", value(run));
  return text + "]";
}

std::string runsJson(const Workload& workload, const Schedule& schedule) {
  using Run = const Schedule::Run&;
  const auto fromModel = [&](Run run) {
    return workload.jobs[run.job].costs[workload.kindIndex(workload.devices[run.device].kind)].predicted;
  };
  const std::vector<std::string> columns{
      column("job", schedule, [](Run run) { return run.job; }),
      column("device", schedule, [](Run run) { return run.device; }),
      column("start", schedule, [](Run run) { return fmt::format("{:.9g}", run.start.count()); }),
      column("time", schedule, [](Run run) { return fmt::format("{:.6g}", (run.end - run.start).count()); }),
      column("predicted", schedule,
             [](Run run) {
               return fmt::format("{:.4g}", run.prediction.runs > 0 ? run.prediction.median.count() : 0);
             }),
      column("spread", schedule, [](Run run) { return fmt::format("{:.2g}", run.prediction.spread); }),
      column("completed", schedule, [](Run run) { return run.completed ? 1 : 0; }),
      column("modelled", schedule, [&](Run run) { return schedule.simulated && fromModel(run) ? 1 : 0; })};
  return "{" + join(columns, ",") + "}";
}

std::string dataJson(const Comparison& comparison) {
  Json commands = Json::array();
  Json numbers = Json::array();
  for (const Workload::Job& job : comparison.workload.jobs) {
    commands.add(displayCommand(job.spec.command.text));
    numbers.add(job.number);
  }
  std::string text = Json::object({{"title", comparison.title},
                                   {"notes", comparison.notes},
                                   {"commands", commands},
                                   {"numbers", numbers},
                                   {"policies", comparisonJson(comparison)}})
                         .text();
  std::vector<std::string> runs;
  for (const auto& entry : comparison.entries) runs.push_back(runsJson(comparison.workload, entry.schedule));
  text.pop_back();
  return text + ",\"runs\":[" + join(runs, ",") + "]}";
}

}  // namespace

std::string assemblePage(std::string_view markup, const std::string& json, std::string_view script) {
  // Users' text is only ever in the data, and with no '<' left in it, it cannot end its element.
  return fmt::format(fmt::runtime(markup), fmt::arg("style", kPageStyle),
                     fmt::arg("data", join(split(json, '<'), "\\u003c")),
                     fmt::arg("script", fmt::format("{}\n{}", kPageCharts, script)));
}

std::string dashboardPage() {
  return assemblePage(kDashboardMarkup, "", fmt::format("{}\n{}", kPageTimeline, kDashboardScript));
}

std::string reportPage(const Comparison& comparison) {
  return assemblePage(kPageMarkup, dataJson(comparison), fmt::format("{}\n{}", kPageTimeline, kPageScript));
}

}  // namespace evenkeel
