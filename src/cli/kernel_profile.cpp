#include "cli/kernel_profile.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "analysis/report/progress_text.h"
#include "base/domain/features.h"
#include "base/domain/quantities.h"
#include "base/domain/shell_words.h"
#include "base/domain/text.h"
#include "base/system/clock.h"
#include "base/system/subprocess.h"
#include "base/table/table.h"
#include "client/session/batch_options.h"
#include "client/session/console.h"
#include "client/session/launch_context.h"
#include "client/session/new_batch.h"
#include "client/session/traced_runs.h"

namespace evenkeel {
namespace {

/// Where each round's size lies between a program's smallest and largest, on a log scale. Wherever the
/// budget ends, the range is covered evenly.
constexpr std::array kRounds{0, 8, 16, 12, 4, 14, 10, 6, 2, 15, 13, 11, 9, 7, 5, 3, 1};
constexpr double kLastPosition = 16;
/// A size that would take longer than this on a device is left out there.
constexpr Seconds kLongestRun{4};

struct Program {
  std::string name;
  double smallest = 0;
  double largest = 0;
};

class Profiler {
 public:
  Profiler(std::string path, Seconds budget) : path_(std::move(path)), end_(awakeTime() + budget) {
    for (const std::string& line : split(trimmed(runCaptured({{suite_, "--list"}}).out), '\n')) {
      const std::vector<std::string> words = split(line, ' ');
      programs_.push_back(
          {words.at(0), toNumber(words.at(1)).value_or(0), toNumber(words.at(2)).value_or(0)});
    }
    requireHelper("evenkeel-features", "evenkeel-kernels");
    resume();
  }

  int run(const std::vector<std::string>& on) {
    const std::map<std::string, std::string> devices = oneOfEachKind(on);
    writeFile(path_, text_);
    for (std::size_t round = 0; round < kRounds.size() && !over(); ++round) {
      for (const auto& [kind, device] : devices) measure(kind, device, kRounds.at(round) / kLastPosition);
      tell(fmt::format("round {} of {}: {} in {}, {} of the budget left", round + 1, kRounds.size(),
                       counted(rows_, "run"), path_, toString(std::max(end_ - awakeTime(), Seconds{0}))));
    }
    if (over()) tell("stopped early; the same command goes on from here");
    if (interruption() != 0) dieOf(interruption());
    return static_cast<int>(std::min<std::size_t>(broken_.size(), 101));
  }

 private:
  using Pair = std::pair<std::string, std::string>;  ///< A program and a kind.
  using Task = std::pair<std::string, double>;       ///< A program and a size.

  [[nodiscard]] bool over() const { return awakeTime() >= end_ || interruption() != 0; }

  void resume() {
    if (trimmed(tryReadFile(path_).value_or("")).empty()) return;
    const Table table = Table::read(path_, "device");
    if (join(table.columns(), ",") + '\n' != runsHeader())
      throw Error(fmt::format(
          "{} has other columns than a profile, so it was left alone; choose another name", table.name()));
    for (std::size_t row = 0; row < table.size(); ++row, ++rows_) {
      const Pair pair{trimmed(table.text(row, 0)), trimmed(table.text(row, 1))};
      times_[pair][table.number(row, 3).value_or(0)] = Seconds{table.number(row, 2).value_or(0)};
      text_ += csvCell(pair.first) + "," + csvCell(pair.second);
      for (std::size_t column = 2; column < table.columns().size(); ++column)
        text_ += "," + FeatureValue{table.number(row, column).value_or(std::nan(""))}.asText();
      text_ += '\n';
    }
  }

  std::map<std::string, std::string> oneOfEachKind(const std::vector<std::string>& on) {
    std::map<std::string, std::string> devices;
    for (const auto& status : client_.ask<message::DeviceList>(message::ListDevices{}).devices) {
      const Device& device = status.device;
      const auto names = [&](const std::string& name) {
        return isListed(name, "any opencl") || name == device.kind || name == device.name ||
               name == typeName(device.type);
      };
      if (status.online && !status.drained && !device.opencl.empty() &&
          (on.empty() || std::any_of(on.begin(), on.end(), names)))
        devices.try_emplace(device.kind, device.name);
    }
    if (devices.empty())
      throw Error(fmt::format("there is no OpenCL device to profile{}; see 'evenkeel devices'",
                              !on.empty() ? " that --on names" : ""));
    return devices;
  }

  /// Going by the nearest smaller size, and quadratic growth.
  bool tooLong(const Pair& pair, double size) {
    const std::map<double, Seconds>& known = times_[pair];
    const auto above = known.upper_bound(size);
    if (above == known.begin() || (above != known.end() && above->second < kLongestRun)) return false;
    const auto& [smaller, time] = *std::prev(above);
    return known.size() > 2 && time * std::pow(size / smaller, 2) > kLongestRun;
  }

  void measure(const std::string& kind, const std::string& device, double position) {
    std::vector<Task> tasks;
    std::vector<Task> checks;
    for (const Program& program : programs_) {
      const Pair pair{program.name, kind};
      const double size =
          std::round(program.smallest * std::pow(program.largest / program.smallest, position));
      if (times_[pair].contains(size) || tooLong(pair, size)) continue;
      tasks.emplace_back(program.name, size);
      // This also fills the driver's cache.
      if (times_[pair].empty()) checks.emplace_back(program.name, program.smallest);
    }
    runTasks(kind, device, checks, true);
    runTasks(kind, device, tasks, false);
  }

  void runTasks(const std::string& kind, const std::string& device, std::vector<Task> tasks, bool verify) {
    std::erase_if(tasks, [&](const Task& task) { return broken_.contains({task.first, kind}); });
    if (tasks.empty() || over()) return;
    NewBatch batch{.spec = {.needs = {.on = {device}, .maxRunning = 1},
                            .timeout = 8 * kLongestRun,
                            .inOrder = true,
                            .launch = currentLaunchContext()}};
    for (const auto& [program, size] : tasks) {
      batch.jobs.push_back({.command = {fmt::format("{} {} {:.0f}{}", shellQuoted(suite_), program, size,
                                                    verify ? " --verify" : "")},
                            .sequence = static_cast<std::uint32_t>(batch.jobs.size() + 1)});
    }
    const BatchId id = submitBatch(client_, std::move(batch)).batch;
    for (auto progress = client_.progress(id, false); !progress.ended;) {
      if (over()) client_.ask<message::Done>(message::Cancel{{id, 0}});
      progress = client_.ask<message::Progress>(message::Watch{id, progress.counts.ended()});
    }
    client_.records().forEachJob(
        id, [&](const JobRecord& job) { record(job, tasks[job.id.number - 1], kind, verify); });
    writeFile(path_, text_);
  }

  void record(const JobRecord& job, const Task& task, const std::string& kind, bool verify) {
    if (job.state == JobState::Cancelled) return;
    const auto& [program, size] = task;
    const AttemptRecord& attempt = job.attempts.back();
    const AttemptResult result = attempt.result.value();
    if (!verify && (result.succeeded() || result.outcome == Outcome::TimedOut))
      times_[{program, kind}][size] = result.elapsed;
    if (!result.succeeded()) {
      tell(fmt::format("{} {:.0f} on {}: {}; see 'evenkeel logs {}'", program, size, kind, endingText(result),
                       toString(job.id)));
      if (verify) broken_.emplace(program, kind);
      return;
    }
    const auto trace = traceOf(client_.home(), attempt);
    if (!trace)
      throw Error(
          fmt::format("the OpenCL layer did not load on {}, so its runs cannot be told from others", kind));
    if (verify) return;
    text_ += runsRow(client_.home(), program, size, attempt, *trace);
    ++rows_;
  }

  std::string path_;
  Seconds end_;
  std::string suite_ = requireHelper("evenkeel-suite", "evenkeel-opencl");
  Client client_;
  std::vector<Program> programs_;
  std::string text_ = runsHeader();
  std::size_t rows_ = 0;
  std::map<Pair, std::map<double, Seconds>> times_;
  std::set<Pair> broken_;
};

}  // namespace

int profileKernels(const Arguments& arguments) {
  arguments.expectWords(1, 1);
  const auto path = arguments.value("output");
  if (!path || *path == "-") throw Error("kernel profile needs -o RUNS.csv");
  Profiler profiler(*path, parseDuration(arguments.value("budget").value_or("10m"), "--budget"));
  catchInterrupts();
  return profiler.run(arguments.list("on"));
}

}  // namespace evenkeel
