#include <gtest/gtest.h>

#include <algorithm>

#include "base/domain/error.h"
#include "harness.h"

namespace evenkeel::test {
namespace {

using Commands = std::vector<std::string>;

/// Devices whose kinds are their times for one job.
Harness& timedByKind(Harness& harness) {
  harness.seconds = [](const std::string&, const Device& device) { return std::stod(device.kind); };
  return harness;
}

std::ptrdiff_t runsOn(const Harness& harness, const std::string& device) {
  return std::count_if(harness.runs.begin(), harness.runs.end(),
                       [&](const auto& run) { return run.device == device; });
}

TEST(Plan, LeavesTheSlowestDeviceIdleOnceItHasLearned) {
  Harness harness({{.kind = "5"}, {.kind = "1"}, {.kind = "0.5"}, {.kind = "0.25"}});
  timedByKind(harness).submit(Commands(12, "job"));
  harness.finish();
  harness.runs.clear();
  harness.submit(Commands(12, "job"));
  EXPECT_LE(harness.finish(), 2.0);
  EXPECT_EQ(runsOn(harness, "5-0"), 0);
  harness.submit(Commands(12, "job"), {.policy = "first-free"});
  EXPECT_EQ(harness.finish(), 5.0);
}

TEST(Plan, LoneJobsFindTheFastestDeviceByThemselves) {
  Harness harness({{.kind = "5"}, {.kind = "2"}, {.kind = "1"}});
  timedByKind(harness);
  for (int job = 0; job < 12; ++job) {
    if (job == 6) harness.runs.clear();
    harness.submit({"job"});
    harness.finish();
  }
  EXPECT_EQ(runsOn(harness, "1-0"), 6);
}

TEST(Plan, GivesEachDeviceWhatItIsRelativelyBestAt) {
  Harness harness({{.kind = "cpu"}, {.kind = "gpu"}});
  harness.seconds = [](const std::string& command, const Device& device) {
    return device.kind == "gpu" ? 1.0 : command == "solve dense" ? 20.0 : 1.5;
  };
  harness.teach({"solve dense", "solve sparse"});
  Commands commands(20, "solve sparse");
  commands.insert(commands.begin(), 30, "solve dense");
  harness.submit(commands);
  EXPECT_LE(harness.finish(), 31.0);
}

TEST(Plan, StartsTheLongJobFirstUnlessAskedForInputOrder) {
  for (const bool inOrder : {false, true}) {
    Harness harness({{.kind = "core", .slots = 2}});
    harness.teach({"job 1", "job 10"});
    Commands commands(10, "job 1");
    commands.emplace_back("job 10");
    harness.submit(commands, {.inOrder = inOrder});
    EXPECT_EQ(harness.finish(), inOrder ? 15 : 10);
  }
}

TEST(Plan, StopsWaitingForAFastDeviceWhoseJobOverruns) {
  Harness harness({{.kind = "1"}, {.kind = "5"}});
  timedByKind(harness).teach({"job"});
  harness.seconds = [](const std::string&, const Device&) { return 1000; };
  harness.submit({"job"});
  harness.runUntil(0.5);
  timedByKind(harness);
  for (const std::size_t size : {1, 2}) {
    const BatchId batch = harness.submit(Commands(size, "job"));
    harness.runUntil(harness.now + 100);
    EXPECT_EQ(harness.states.at({batch, 1}), JobState::Done);
  }
}

TEST(Plan, AShortBatchPassesALongOneButCannotStarveIt) {
  Harness harness({{.kind = "core"}});
  harness.teach({"job 1", "job 20"});
  harness.submit({"job 1"});
  const BatchId large = harness.submit({"job 20"});
  for (int second = 1; second < 3000 && harness.states.at({large, 1}) == JobState::Queued; ++second) {
    harness.submit({"job 1"});
    harness.runUntil(second);
  }
  EXPECT_GT(harness.firstRunOf({large, 1}).start, 5);
}

TEST(Plan, UsesTheFastestDevicesWhenCapped) {
  Harness harness({{.kind = "5"}, {.kind = "1"}, {.kind = "1"}});
  timedByKind(harness).teach({"job"});
  harness.submit(Commands(10, "job"), {.needs = {.maxRunning = 2}});
  EXPECT_EQ(harness.finish(), 5.0);
}

class EveryPolicy : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Scheduler, EveryPolicy, testing::ValuesIn(policyNames()));

TEST_P(EveryPolicy, AWideJobStartsWhileSmallJobsKeepArriving) {
  Harness harness({{.kind = "core", .slots = 4}});
  harness.teach({"job 3", "job 20"});
  harness.submit({"job 20"}, {.policy = GetParam()});
  harness.runUntil(1);
  const BatchId wide = harness.submit({"job 20"}, {.needs = {.slots = 4}, .policy = GetParam()});
  for (int second = 2; second < 60; ++second) {
    harness.submit({"job 3"}, {.policy = GetParam()});
    harness.runUntil(second);
  }
  EXPECT_EQ(harness.firstRunOf({wide, 1}).start, 20);
  EXPECT_EQ(harness.firstRunOf({{wide.value + 1}, 1}).start, 1) << "small jobs fill the gap";
}

TEST_P(EveryPolicy, AJobThatNeedsMuchMemoryIsNotStarved) {
  Harness harness({{.kind = "core", .slots = 4}}, Bytes{10});
  const BatchSpec small{.needs = {.memory = {3}}, .policy = GetParam()};
  harness.submit({"job 5"}, small);
  harness.runUntil(1);
  const BatchId large = harness.submit({"job 50"}, {.needs = {.memory = {9}}, .policy = GetParam()});
  for (int second = 2; second < 20; ++second) {
    harness.submit({"job 5"}, small);
    harness.runUntil(second);
  }
  EXPECT_EQ(harness.firstRunOf({large, 1}).start, 5);
}

TEST_P(EveryPolicy, HigherPriorityGoesFirst) {
  Harness harness({{.kind = "core"}});
  harness.submit(Commands(5, "job 1"), {.policy = GetParam()});
  harness.runUntil(0.5);
  const BatchId urgent = harness.submit({"job 100"}, {.priority = 1, .policy = GetParam()});
  harness.finish();
  EXPECT_EQ(harness.firstRunOf({urgent, 1}).start, 1);
}

TEST_P(EveryPolicy, ABrokenDeviceCostsFewTriesAndIsSetAside) {
  Harness harness({{.kind = "bad"}, {.kind = "good"}});
  harness.fails = [](const std::string&, const Device& device) { return device.kind == "bad"; };
  harness.submit(Commands(100, "job 1"), {.tries = 2, .policy = GetParam()});
  harness.finish();
  EXPECT_LE(runsOn(harness, "bad-0"), 5);
  EXPECT_EQ(runsOn(harness, "good-0"), 100);
  EXPECT_TRUE(harness.scheduler.world().fleet[{0}].setAside);
}

TEST_P(EveryPolicy, AWaitingWideJobHoldsOnlyTheRoomThatItNeeds) {
  Harness harness({{.kind = "core", .slots = 4}, {.kind = "card", .type = DeviceType::Gpu}}, Bytes{10});
  const auto with = [&](Needs needs) { return BatchSpec{.needs = std::move(needs), .policy = GetParam()}; };
  harness.submit(Commands(2, "job 100"), with({.on = {"gpu"}, .memory = {1}}));
  harness.runUntil(1);
  const BatchId beside = harness.submit({"job 100"}, with({.memory = {6}}));
  harness.runUntil(2);
  harness.submit({"job 100"}, with({.memory = {6}}));
  const BatchId plain = harness.submit({"job 100"}, with({}));
  harness.finish();
  EXPECT_EQ(harness.firstRunOf({beside, 1}).start, 1);
  EXPECT_EQ(harness.firstRunOf({plain, 1}).start, 2);
}

TEST(Scheduler, AWideGpuJobDoesNotTakeAWideCpuJobsReservation) {
  Harness harness({{.kind = "core", .slots = 2}, {.kind = "card", .type = DeviceType::Gpu}});
  harness.submit(Commands(2, "job 100"), {.needs = {.on = {"gpu"}, .gpuMemory = {1}}});
  harness.submit({"job 3"});
  harness.runUntil(1);
  const BatchId wide = harness.submit({"job 50"}, {.needs = {.slots = 2}});
  for (int second = 2; second < 30; ++second) {
    harness.submit({"job 3"});
    harness.runUntil(second);
  }
  EXPECT_EQ(harness.firstRunOf({wide, 1}).start, 3);
}

TEST(Scheduler, OverbookingAndNestedBatchesDoNotWaitForEachOther) {
  Harness harness({{.kind = "core", .slots = 2}});
  harness.submit(Commands(10, "job 100"), {.needs = {.maxRunning = 10}});
  harness.runUntil(1);
  harness.submit(Commands(3, "job 1"), {.needs = {.maxRunning = 3}});
  harness.submit(Commands(3, "job 1"), {.needs = {.nested = true}});
  harness.runUntil(1);
  EXPECT_EQ(harness.runs.size(), 15);
}

TEST(Scheduler, AReleasedBatchStartsAtOnceAmongManyOthers) {
  Harness harness({{.kind = "core"}, {.kind = "card", .type = DeviceType::Gpu}});
  const BatchId first = harness.submit({"job 5"});
  const BatchId second = harness.submit({"job 5"}, {.after = {{{first, 0}}}});
  for (int batch = 0; batch < 300; ++batch) harness.submit({"job 1000"}, {.needs = {.on = {"gpu"}}});
  harness.runUntil(6);
  EXPECT_EQ(harness.firstRunOf({second, 1}).start, 5);
}

TEST(Scheduler, GangsAreOfOneKindWherePossibleAndOfOneVendorAlways) {
  const Device card{.kind = "k80", .type = DeviceType::Gpu};
  Harness harness({{.kind = "amd", .type = DeviceType::Gpu, .vendor = GpuVendor::Amd},
                   {.kind = "big", .type = DeviceType::Gpu},
                   card,
                   card});
  harness.fails = [](const std::string&, const Device&) { return true; };
  harness.submit({"job 1"}, {.needs = {.on = {"gpu"}, .gpus = 2}, .tries = 5});
  harness.finish();
  EXPECT_EQ(harness.runs.size(), 5);
  EXPECT_EQ(harness.runs[0].device, "k80-0");
  EXPECT_EQ(runsOn(harness, "amd-0"), 0);
}

TEST(Plan, SpreadsOverEqualDevicesBeforeDoublingUp) {
  Harness harness(std::vector<Device>(3, {.kind = "card", .slots = 3}));
  harness.submit(Commands(2, "job 5"));
  harness.runUntil(1);
  harness.submit({"job 5"});
  harness.finish();
  for (const char* device : {"card-0", "card-1", "card-2"}) EXPECT_EQ(runsOn(harness, device), 1);
}

TEST(Scheduler, BrokenJobsDoNotGetADeviceSetAside) {
  for (const std::size_t count : {1, 2}) {
    Harness harness(std::vector<Device>(count, {.kind = "core"}));
    harness.fails = [](const std::string&, const Device&) { return true; };
    harness.submit(Commands(20, "job 1"), {.tries = 3});
    harness.finish();
    EXPECT_EQ(harness.runs.size(), 60);
    EXPECT_TRUE(harness.notices.empty());
  }
}

TEST(Scheduler, PoliciesOfOnePriorityTakeTurnsByAge) {
  for (const auto& [older, newer] : {std::pair("plan", "first-free"), std::pair("first-free", "plan")}) {
    Harness harness({{.kind = "core"}});
    harness.teach({"job 1"});
    harness.submit(Commands(50, "job 1"), {.policy = older});
    const BatchId second = harness.submit({"job 1"}, {.policy = newer});
    harness.runUntil(0);
    EXPECT_NEAR(harness.scheduler.forecaster().forecast(second).remaining.count(), 51, 5);
    harness.finish();
    EXPECT_EQ(harness.firstRunOf({second, 1}).start, 50);
  }
}

TEST(Scheduler, ABatchElsewhereDoesNotPushAWideJobOntoASlowDevice) {
  Harness harness({{.kind = "1"}, {.kind = "100"}, {.kind = "50", .type = DeviceType::Gpu}}, Bytes{100});
  timedByKind(harness).teach({"job"});
  harness.submit(Commands(3, "job"), {.needs = {.memory = {1}}});
  harness.submit(Commands(3, "job"), {.needs = {.on = {"gpu"}}});
  harness.finish();
  EXPECT_EQ(runsOn(harness, "100-0"), 0);
}

TEST(Scheduler, AWideJobThatIsPinnedKeepsNoOtherDeviceIdle) {
  Harness harness({{.kind = "a", .slots = 2}, {.kind = "b", .slots = 2}});
  harness.submit({"job 100"}, {.needs = {.on = {"b"}}});
  harness.runUntil(1);
  harness.scheduler.pin({harness.submit({"job 1"}, {.needs = {.slots = 2}}), 1}, {1});
  const BatchId small = harness.submit({"job 5"}, {.needs = {.on = {"a"}}});
  harness.finish();
  EXPECT_EQ(harness.firstRunOf({small, 1}).start, 1);
}

TEST(Scheduler, AGangIsNotPinnedWhereItCouldNeverStart) {
  const Device card{.kind = "k80", .type = DeviceType::Gpu};
  Harness harness({{.kind = "core"}, {.kind = "lone", .type = DeviceType::Gpu}, card, card});
  const BatchId batch = harness.submit({"job 1"}, {.needs = {.on = {"gpu"}, .gpus = 2, .gpusOnly = true}});
  EXPECT_THROW(harness.scheduler.pin({batch, 1}, {0}), Error);
  EXPECT_THROW(harness.scheduler.pin({batch, 1}, {1}), Error);
  harness.scheduler.pin({batch, 1}, {3});
  EXPECT_EQ(harness.finish(), 1);
}

TEST(Scheduler, AnIdleDeviceThatNoBatchMayUseIsNoRoom) {
  Harness harness({{.kind = "core"}, {.kind = "card", .type = DeviceType::Gpu}});
  harness.submit(Commands(2, "job 5"));
  harness.runUntil(1);
  EXPECT_TRUE(harness.scheduler.world().full());
  harness.submit({"job 5"}, {.needs = {.on = {"gpu"}}});
  EXPECT_FALSE(harness.scheduler.world().full());
}

TEST_P(EveryPolicy, AJobLeavesTheQueueOfAnAllocationThatItWouldNowOutlast) {
  Harness harness({{.kind = "core"}});
  harness.teach({"job 10"});
  harness.scheduler.setInventory({devicesOf({{.kind = "core"}})}, "node");
  harness.scheduler.changeMachine("node", [](Machine& node) {
    node.online = true;
    node.leaves = Instant{Seconds{28}};
  });
  int failures = 0;
  harness.fails = [&](const std::string&, const Device& device) {
    return device.name == "core-0" && harness.now > 25 && failures++ == 0;
  };
  harness.submit(Commands(8, "job 10"), {.needs = {.staged = true}, .tries = 2, .policy = GetParam()});
  harness.finish();
  EXPECT_EQ(harness.runs.size(), 9);
  for (const Harness::Run& run : harness.runs) EXPECT_TRUE(run.device == "core-0" || run.end <= 28);
}

TEST(Staging, AnInputCostsTimeUntilTheMachineHoldsIt) {
  Machine machine{.cacheSize = {1'000'000'000}};
  const StagedFiles files{.inputs = {{"big", {120'000'000}}}};
  EXPECT_EQ(machine.transferTime(files).count(), 2);
  machine.receive(files);
  EXPECT_EQ(machine.transferTime(files).count(), 0);
}

TEST(Forecast, IsAGuessWhileNoDeviceTakesTheBatch) {
  Harness harness({{.kind = "core"}});
  harness.teach({"job 1"});
  harness.scheduler.setDrained({0}, true);
  EXPECT_TRUE(harness.scheduler.forecaster().forecast(harness.submit({"job 1"})).guess);
}

TEST(Forecast, IsCloseOnceTimesAreKnownAndCountsTheBatchesAhead) {
  Harness harness({{.kind = "1"}, {.kind = "3"}});
  timedByKind(harness).teach({"job"});
  const BatchId first = harness.submit(Commands(40, "job"));
  const BatchId second = harness.submit(Commands(8000, "job"));
  harness.runUntil(0);
  EXPECT_NEAR(harness.scheduler.forecaster().forecast(first).remaining.count(), 30, 2);
  EXPECT_NEAR(harness.scheduler.forecaster().forecast(second).remaining.count(), 6030, 200);
}

TEST(Forecast, StartsFromTheUsersEstimate) {
  Harness harness({{.kind = "core"}});
  const BatchId guessed = harness.submit({"first 1"});
  const BatchId estimated = harness.submit({"second 1"}, {.priority = 1, .estimate = Seconds{600}});
  harness.runUntil(0);
  EXPECT_TRUE(harness.scheduler.forecaster().forecast(guessed).guess);
  EXPECT_FALSE(harness.scheduler.forecaster().forecast(estimated).guess);
  EXPECT_NEAR(harness.scheduler.forecaster().forecast(estimated).remaining.count(), 600, 100);
}

TEST(Machines, AJobGoesWhereItsInputAlreadyIsAndAGangStaysOnOneMachine) {
  Learner learner;
  Scheduler scheduler(learner, makePolicy);
  const StagedFiles files{{{"big", {100'000'000'000}}}};
  for (const char* name : {"a", "b"}) {
    scheduler.setInventory({devicesOf({{.kind = "card", .type = DeviceType::Gpu}})}, name);
    scheduler.changeMachine(name, [&](Machine& machine) {
      machine.online = true;
      machine.cacheSize = files.inputs[0].size;
      if (machine.name == "b") machine.receive(files);
    });
  }
  EXPECT_THROW(scheduler.check({.needs = {.on = {"gpu"}, .gpus = 2, .staged = true}}), Error);
  scheduler.submit({{1},
                    {.needs = {.on = {"gpu"}, .staged = true}},
                    {},
                    std::vector{Job{{.command = {"job"}, .staged = std::make_shared<StagedFiles>(files)}}}});
  scheduler.dispatch();
  EXPECT_EQ(
      scheduler.world().fleet[std::get<effect::Start>(scheduler.takeEffects().at(0)).devices[0]].device.name,
      "b/card-0");
}

}  // namespace
}  // namespace evenkeel::test
