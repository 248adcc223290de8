#include <gmock/gmock.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include <filesystem>

#include "analysis/metrics/metrics.h"
#include "analysis/simulate/simulator.h"
#include "base/domain/error.h"
#include "base/domain/random.h"
#include "base/domain/shell_words.h"
#include "fake_root.h"
#include "harness.h"
#include "learn/predict/pace_model.h"
#include "record/portable/checkpoint_file.h"
#include "worker/keeper/event_counter.h"

namespace evenkeel::test {
namespace {

struct Portable {
  double seconds;
  double slowdown;
  double arrival = 0;
};

Workload serverAndBoard(const std::vector<Portable>& jobs, int serverCores, int boardCores) {
  Workload workload;
  std::vector<Device> devices{{.kind = "server", .slots = serverCores}};
  if (boardCores > 0) devices.push_back({.kind = "board", .slots = boardCores, .role = "board"});
  workload.setDevices(devicesOf(devices));
  for (const Portable& job : jobs) {
    workload.jobs.push_back({.spec = {.command = {"job " + std::to_string(job.seconds)}, .portable = true},
                             .arrival = Seconds{job.arrival},
                             .costs = {{Seconds{job.seconds}}, {Seconds{job.seconds * job.slowdown}}},
                             .instructionRate = 2e8 * job.slowdown,
                             .checkpoint = {20 << 20}});
    workload.jobs.back().costs.resize(devices.size());
  }
  return workload;
}

Schedule scheduled(const Workload& workload, const char* policy) {
  return simulateExactly(workload, {.policy = policy}, makePolicy);
}

double makespan(const Workload& workload) {
  return measure(workload, scheduled(workload, "plan")).makespan.count();
}

std::vector<std::uint32_t> routeOf(const Schedule& schedule, std::uint32_t job) {
  std::vector<std::uint32_t> devices;
  for (const Schedule::Run& run : schedule.runs) {
    if (run.job == job) devices.push_back(run.device);
  }
  return devices;
}

TEST(Lsf, OffloadsTheFewestInstructionsASecondWhileTheBoardHasRoom) {
  const Schedule schedule =
      scheduled(serverAndBoard({{100, 30}, {100, 4}, {100, 10, 5}, {100, 10, 6}}, 2, 1), "lsf");
  EXPECT_THAT(routeOf(schedule, 1), testing::ElementsAre(0, 1));
  for (const std::uint32_t job : {0, 2, 3}) EXPECT_THAT(routeOf(schedule, job), testing::ElementsAre(0));
}

TEST(Lsf, OffloadsTheOldestOnATie) {
  const Schedule schedule = scheduled(serverAndBoard({{100, 4, 1}, {100, 4}, {100, 4, 5}}, 2, 1), "lsf");
  EXPECT_THAT(routeOf(schedule, 1), testing::ElementsAre(0, 1));
}

TEST(PlanWithMoves, GivesAHeadStartAndBringsTheJobBack) {
  const Workload workload = serverAndBoard({{100, 5}, {100, 5}}, 1, 1);
  EXPECT_NEAR(makespan(workload), 180.5, 1);
}

TEST(PlanWithMoves, HandsARunningJobToTheBoardForOneThatCannotGo) {
  Workload workload = serverAndBoard({{100, 2}, {100, 1, 10}}, 1, 1);
  workload.jobs[1].costs[1] = {};
  EXPECT_THAT(routeOf(scheduled(workload, "plan"), 0), testing::ElementsAre(0, 1, 0));
}

TEST(PlanWithMoves, IsNeverSlowerThanTheServerAloneAndNeverBounces) {
  Random random(1);
  for (int round = 0; round < 150; ++round) {
    std::vector<Portable> jobs(2 + random.below(30));
    for (Portable& job : jobs) job = {10 + 200 * random.fraction(), 3.6 * std::pow(10.5, random.fraction())};
    const Workload workload = serverAndBoard(jobs, 3, 3);
    ASSERT_LE(makespan(workload), makespan(serverAndBoard(jobs, 3, 0)) * (1 + 1e-9)) << "round " << round;
    const Schedule schedule = scheduled(workload, "plan");
    for (std::uint32_t job = 0; job < jobs.size(); ++job) ASSERT_LE(routeOf(schedule, job).size(), 3U);
  }
}

TEST(PaceModel, TellsSlowdownFromInstructionsASecond) {
  PaceModel model;
  EXPECT_FALSE(model.slowdown(7, "server", "board", 1e9));
  for (const double rate : {2e8, 5e8, 2e9, 4e9}) model.learn({"server", "board", rate, 1e8});
  EXPECT_NEAR(*model.slowdown(7, "server", "board", 1e9), 10, 1);
  EXPECT_NEAR(*model.slowdown(7, "server", "board", 3e8), 3, 0.5);
}

TEST(EventCounter, CountsForAProcess) {
  // Few test machines have the hardware's, so the kernel's own clock stands in.
  const EventCounter::Event event{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK};
  ASSERT_TRUE(EventCounter::available(event)) << "this test needs kernel.perf_event_paranoid to be 2 or less";
  const EventCounter counter(event, {::getpid()});
  makespan(serverAndBoard({{1, 2}}, 1, 1));
  const std::uint64_t nanoseconds = counter.count();
  EXPECT_GT(nanoseconds, 1000);
  EXPECT_GT(counter.count(), nanoseconds);
}

TEST(SoleProgram, IsFoundOnlyWhereNothingElseRuns) {
  for (const char* command : {"./p", "A=1 B='x y' ./p 'a;b' > out 2>&1 < in", "exec './p' a=b", "./p &> log"})
    EXPECT_EQ(soleProgram(command), "./p") << command;
  for (const char* command :
       {"./p | sort", "./p; rm x", "./p && b", "./p &", "./p $(date)", "./p <(a)", "./p >(a)", "./p\nb"})
    EXPECT_EQ(soleProgram(command), std::nullopt) << command;
}

using Checkpoint = FakeRoot;

TEST_F(Checkpoint, KeepsWhenFilesAndFoldersWereChanged) {
  put("/from/step-9/weights", "content");
  const auto then = std::filesystem::last_write_time(root) - std::chrono::hours(5);
  for (const char* path : {"/from/step-9/weights", "/from/step-9"})
    std::filesystem::last_write_time(root + path, then);
  writeCheckpoint(root + "/checkpoint", {}, {{root + "/from", {"step-9", "step-9/weights"}}}, {});
  unpackFiles(root + "/checkpoint", {}, {root + "/to"});
  for (const char* path : {"/to/step-9/weights", "/to/step-9"})
    EXPECT_TRUE(std::filesystem::last_write_time(root + path) == then) << path;
}

TEST_F(Checkpoint, ComesBackWholeOrNotAtAll) {
  put("/from/a/b", "content");
  std::filesystem::create_symlink("a/b", root + "/from/link");
  const std::string path = root + "/checkpoint";
  std::vector<std::string_view> pieces{"", "second", "first"};
  writeCheckpoint(path, {7, {8}}, {{root + "/from", {"a", "a/b", "link"}}}, [&] {
    const std::string_view piece = pieces.back();
    pieces.pop_back();
    return piece;
  });
  const auto unpacked = [&](CheckpointOwner owner) {
    removeTree(root + "/to");
    unpackFiles(path, owner, {root + "/to"});
    std::string state;
    unpackState(path, owner, [&](std::string_view piece) { state.append(piece) += '|'; });
    return state + readFile(root + "/to/link");
  };
  EXPECT_EQ(unpacked({7, {8}}), "first|second|content");
  EXPECT_THROW(unpacked({6, {8}}), Spoilt);
  const std::string whole = readFile(path);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] ^= 1;
    for (const std::string& damaged : {changed, whole.substr(0, at)}) {
      writeFileOfParts(path, {damaged});
      try {
        // Zstandard's headers have bits that change nothing.
        EXPECT_EQ(unpacked({7, {8}}), "first|second|content") << at;
      } catch (const Error&) {
        continue;
      }
    }
  }
}

}  // namespace
}  // namespace evenkeel::test
