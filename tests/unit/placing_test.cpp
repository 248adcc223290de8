// Where and when jobs start while little is known about them.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "harness.h"

namespace evenkeel::test {
namespace {

using Commands = std::vector<std::string>;
using Counts = std::map<std::string, int>;

/// Two slow GPUs, listed before two that are four times faster.
std::vector<Device> fourGpus(int slots = 1, int oldCores = 0, int newCores = 0) {
  const Device old{.kind = "old", .type = DeviceType::Gpu, .slots = slots, .cores = oldCores};
  const Device fresh{.kind = "new", .type = DeviceType::Gpu, .slots = slots, .cores = newCores};
  return {old, old, fresh, fresh};
}

class Placing : public testing::Test {
 protected:
  /// Returns how many of the jobs each device started at once.
  static Counts run(Harness& harness, const std::string& program, const std::vector<int>& values,
                    bool alone = false, BatchSpec spec = {}) {
    spec.needs.on = {"gpu"};
    harness.seconds = [](const std::string& command, const Device& device) {
      return std::stod(command.substr(command.rfind(' '))) * (device.kind == "old" ? 4 : 1);
    };
    harness.runs.clear();
    const double start = harness.now;
    Commands commands;
    for (const int value : values) commands.push_back(fmt::format("{} {}", program, value));
    for (const std::string& command : alone ? commands : Commands()) harness.submit({command}, spec);
    if (!alone) harness.submit(commands, spec);
    harness.finish();
    Counts counts;
    for (const auto& one : harness.runs) counts[one.device] += one.start == start ? 1 : 0;
    return counts;
  }

  const Counts fastPair{{"new-0", 1}, {"new-1", 1}};
  const Counts oneEach{{"old-0", 1}, {"old-1", 1}, {"new-0", 1}, {"new-1", 1}};
};

TEST_F(Placing, SmallBatchesFindTheFastPairByTheThird) {
  for (const bool alone : {false, true}) {
    for (const bool inOrder : {false, true}) {
      Harness harness(fourGpus());
      run(harness, "train", {10, 12}, alone, {.inOrder = inOrder});
      run(harness, "train", {11, 15}, alone, {.inOrder = inOrder});
      EXPECT_EQ(run(harness, "train", {9, 14}, alone, {.inOrder = inOrder}), fastPair) << alone << inOrder;
      EXPECT_EQ(run(harness, "train", {13, 16}, alone, {.inOrder = inOrder}), fastPair) << alone << inOrder;
    }
  }
}

TEST_F(Placing, OtherProgramsAndTheHardwaresFiguresCountBeforeTheOrderOfDevices) {
  Harness taught(fourGpus());
  run(taught, "sweep", std::vector(20, 10));
  EXPECT_EQ(run(taught, "train", {10, 12}), fastPair);
  Harness rated(fourGpus(1, 2500, 10'000));
  EXPECT_EQ(run(rated, "train", {10, 12}), fastPair);
  EXPECT_EQ(run(rated, "other", {10, 12}, true), fastPair);
}

TEST_F(Placing, IdleGpusAreUsedBeforeAnyIsDoubledUp) {
  for (const bool alone : {false, true}) {
    Harness harness(fourGpus(4));
    EXPECT_EQ(run(harness, "train", {10, 11, 12, 13}, alone), oneEach) << alone;
    EXPECT_EQ(run(harness, "other", {10, 11, 12, 13}, alone), oneEach) << alone;
  }
  Harness harness(fourGpus(4));
  EXPECT_THAT(run(harness, "train", std::vector(16, 10)),
              testing::AllOf(testing::SizeIs(4), testing::Each(testing::Pair(testing::_, 4))));
}

TEST_F(Placing, ANewProgramUsesEveryIdleDevice) {
  for (const bool alone : {false, true}) {
    Harness harness(fourGpus());
    run(harness, "sweep", std::vector(36, 10));
    EXPECT_EQ(run(harness, "fresh", {3, 3, 3, 3}, alone), oneEach) << alone;
  }
}

TEST_F(Placing, AJobThatMayBeLongStartsEarly) {
  for (const bool equal : {true, false}) {
    Harness harness({{.kind = "a", .slots = 2}, {.kind = equal ? "a" : "b", .slots = 2}});
    harness.teach({"known 10", "known 12"});
    Commands commands(60, "known 10");
    commands.emplace_back("stranger 150");
    const BatchId batch = harness.submit(commands);
    harness.finish();
    EXPECT_EQ(harness.firstRunOf({batch, 61}).start, 0) << equal;
  }
}

TEST_F(Placing, FullSizeInputsStartEarlyAfterSmallSamples) {
  Harness harness({{.kind = "core", .slots = 4}});
  const auto job = [](const std::string& program, int megabytes) {
    const std::string file = std::to_string(megabytes) + ".bam";
    return JobSpec{{program + " " + file, {{file, {megabytes * 1'000'000U}}}}};
  };
  harness.seconds = [](const std::string& command, const Device&) {
    return command.starts_with("plot") ? 30 : 10 + std::stod(command.substr(command.find(' '))) / 4;
  };
  std::vector<JobSpec> small;
  for (const int megabytes : {1, 2, 4, 8, 12, 16})
    small.insert(small.end(), {job("align", megabytes), job("plot", megabytes)});
  harness.submitJobs(small, {});
  harness.finish();
  std::vector<JobSpec> full(40, job("plot", 16));
  full.push_back(job("align", 1600));
  const double start = harness.now;
  const BatchId batch = harness.submitJobs(full, {});
  harness.finish();
  EXPECT_EQ(harness.firstRunOf({batch, 41}).start, start);
}

TEST_F(Placing, InputOrderIsKeptUnlessAnotherGainsTwoPercentAndASecond) {
  const auto startsInOrder = [](const std::vector<double>& times, bool twoKinds) {
    Harness harness({{.kind = "a", .slots = 2}, {.kind = twoKinds ? "b" : "a", .slots = 2}});
    Commands commands;
    for (const double time : times) commands.push_back(fmt::format("job {}", time));
    harness.teach(commands);
    harness.submit(commands);
    harness.finish();
    return std::is_sorted(harness.runs.begin(), harness.runs.end(),
                          [](const auto& a, const auto& b) { return a.job < b.job; });
  };
  for (const bool twoKinds : {false, true}) {
    EXPECT_TRUE(startsInOrder({0.1, 0.5, 0.2, 0.6, 0.3, 0.1, 0.4, 0.2, 0.6, 0.3, 0.5, 0.7}, twoKinds));
    EXPECT_TRUE(startsInOrder({100, 100, 100, 100, 300, 300, 300, 300, 200, 200, 200, 203}, twoKinds));
    EXPECT_FALSE(startsInOrder({1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 9}, twoKinds));
  }
}

}  // namespace
}  // namespace evenkeel::test
