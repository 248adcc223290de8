// evenkeel-wavelet: Zhang et al.'s case study, on the public splitting library.
#include <fmt/core.h>

#include <algorithm>

#include "base/domain/error.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "base/system/clock.h"
#include "base/system/processes.h"
#include "client/grammar/extra_commands.h"
#include "client/session/console.h"
#include "level.h"

namespace evenkeel::wavelet {
namespace {

/// At the first level. A unit has twice the rows at each next one, and so always costs the same.
constexpr std::int64_t kRowsInUnit = 32;
constexpr double kUsualMegahertz = 3000;

class Transform {
 public:
  explicit Transform(const Arguments& arguments) : method_(arguments.value("method").value_or("plan")) {
    const Bytes memory = parseSize(arguments.value("device-memory").value_or("256M"), "--device-memory");
    const int threads = parseInteger(
        arguments.value("threads").value_or(std::to_string(allowedCpus().size())), "--threads", 1, 4096);
    for (const std::string& wanted :
         arguments.has("on") ? arguments.list("on") : std::vector<std::string>{"cpu"}) {
      const std::size_t before = workers_.size();
      if (wanted == "cpu") {
        for (int thread = 1; thread <= threads; ++thread)
          add({fmt::format("thread {}", thread), kUsualMegahertz, static_cast<double>(memory.value), 1,
               cpuWorker()});
      } else {
        for (OpenClWorker& found : openClWorkers(wanted == "opencl" ? "" : wanted, memory.value))
          add(std::move(found));
      }
      if (workers_.size() == before)
        throw Error(fmt::format("--on: no OpenCL device matches '{}'", printable(wanted, 60)));
    }
    reports.resize(workers_.size());
  }

  /// The input is not changed, so a worker that fails leaves nothing half done.
  Image run(const Image& input, bool forward, int count) {
    Image output(input.height, input.width);
    const std::array pictures{Image((input.height + 1) / 2, (input.width + 1) / 2),
                              Image((input.height + 3) / 4, (input.width + 3) / 4)};
    const View bands = (forward ? output : input).view();
    std::vector<Level> levels{{forward, input.height, input.width, (forward ? input : output).view(), bands}};
    for (int index = 0; index < count; ++index) {
      Level& level = levels.back();
      if (std::min(level.height, level.width) < 2)
        throw Error(fmt::format("an image of {} x {} has room for at most {}", input.height, input.width,
                                counted(index, "level")));
      level.coarse = index + 1 == count ? bands : pictures.at(index % 2).view();
      if (index + 1 < count)
        levels.push_back({forward, level.lowHeight(), level.lowWidth(), level.coarse, bands});
    }
    for (int step = 0; step < count; ++step) {
      const int index = forward ? step : count - 1 - step;
      runLevel(levels[index], kRowsInUnit << index);
    }
    return output;
  }

  [[nodiscard]] const std::string& nameOf(std::size_t worker) const { return workers_[worker].name; }
  std::vector<WorkerReport> reports;

 private:
  void add(OpenClWorker worker) {
    workers_.push_back({.name = worker.name,
                        .run =
                            [this, run = std::move(worker.run)](Range units) {
                              run(*level_, {units.from * unit_, std::min(units.to * unit_, level_->height)});
                            },
                        .flops = worker.flops,
                        .memory = worker.memory,
                        .parallelism = worker.units});
  }

  void runLevel(const Level& level, std::int64_t unit) {
    level_ = &level;
    unit_ = unit;
    const std::vector<WorkerReport> parts =
        splitRange({0, (level.height + unit - 1) / unit}, workers_, {method_, &history_});
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (!parts[i].failure.empty() && reports[i].failure.empty())
        tell(fmt::format("{} failed, so the others did its rows: {}", nameOf(i), parts[i].failure));
      reports[i] = {reports[i].units + parts[i].units, reports[i].pieces + parts[i].pieces,
                    reports[i].busySeconds + parts[i].busySeconds, reports[i].failure + parts[i].failure};
    }
  }

  std::string method_;
  std::vector<Worker> workers_;
  SplitHistory history_;
  const Level* level_ = nullptr;
  std::int64_t unit_ = 0;
};

int runWavelet(const std::vector<std::string>& words) {
  const Subcommand command = waveletSubcommand();
  const Arguments arguments(command, words);
  arguments.expectWords(3, 3);
  const std::string& direction = arguments.words()[0];
  if (!isListed(direction, "forward inverse"))
    throw Error(fmt::format("wavelet has no action '{}'{}", printable(direction, 40),
                            suggestion(direction, {"forward", "inverse"})));
  const int levels = parseInteger(arguments.value("levels").value_or("4"), "--levels", 1, 24);
  const Image input = readNpy(arguments.words()[1]);
  Transform transform(arguments);
  const Seconds start = awakeTime();
  const Image output = transform.run(input, direction == "forward", levels);
  const Seconds time = awakeTime() - start;
  writeNpy(arguments.words()[2], output);
  if (!arguments.has("json")) return 0;
  Json workers = Json::array();
  for (std::size_t i = 0; i < transform.reports.size(); ++i) {
    const WorkerReport& report = transform.reports[i];
    workers.add(Json::object({{"name", transform.nameOf(i)},
                              {"units", report.units},
                              {"pieces", report.pieces},
                              {"busy_s", report.busySeconds}}));
  }
  return printJson(Json::object({{"transform_s", time}, {"workers", workers}}));
}

}  // namespace
}  // namespace evenkeel::wavelet

int main(int count, char** words) {
  try {
    return evenkeel::wavelet::runWavelet({words + 1, words + count});
  } catch (const std::exception& failure) {
    evenkeel::tell(failure.what());
    return 255;
  }
}
