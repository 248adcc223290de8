// What jobs take, as stated or as learned, and the order of batches.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/domain/random.h"
#include "harness.h"
#include "worker/keeper/usage_meter.h"

namespace evenkeel::test {
namespace {

using testing::HasSubstr;

constexpr Bytes gigabytes(double count) { return {static_cast<std::uint64_t>(count * (1 << 30))}; }

Device gpu(std::string kind, Bytes memory = {}) {
  return {.kind = std::move(kind), .type = DeviceType::Gpu, .memory = memory};
}

JobSpec jobWith(std::string command, Amounts amounts) {
  return {.command = {std::move(command)}, .own = std::make_shared<OwnNeeds>(OwnNeeds{std::move(amounts)})};
}

std::size_t mostAtOnce(const Harness& harness, BatchId batch) {
  std::size_t most = 0;
  for (const Harness::Run& run : harness.runs) {
    const auto overlaps = [&](const Harness::Run& other) {
      return other.job.batch == batch && other.start <= run.start && run.start < other.end;
    };
    most = std::max<std::size_t>(most, std::count_if(harness.runs.begin(), harness.runs.end(), overlaps));
  }
  return most;
}

std::size_t runsOn(const Harness& harness, BatchId batch, const std::string& device) {
  return std::count_if(harness.runs.begin(), harness.runs.end(), [&](const Harness::Run& run) {
    return run.job.batch == batch && run.device == device;
  });
}

TEST(Requests, AJobOnAGpuTakesCoresOfItsMachine) {
  Harness harness({{.kind = "p", .slots = 5}, {.kind = "e", .slots = 3}, gpu("g"), gpu("g"), gpu("g")});
  const BatchId batch =
      harness.submit(std::vector<std::string>(6, "train 10"), {.needs = {.on = {"gpu"}, .cpus = {{"", 4}}}});
  EXPECT_EQ(harness.finish(), 30);
  EXPECT_EQ(mostAtOnce(harness, batch), 2);
}

TEST(Requests, WithNoCpuDeviceNoCoresAreBooked) {
  Harness harness({gpu("g"), gpu("g")});
  harness.submit({"train 10", "train 10"}, {.needs = {.on = {"gpu"}, .cpus = {{"", 64}}}});
  EXPECT_EQ(harness.finish(), 10);
}

TEST(Requests, SmallJobsOnCpusDoNotKeepAGpuFromItsCores) {
  Harness harness({{.kind = "core", .slots = 4}, gpu("g")});
  harness.submit({"early 3", "early 4", "early 5", "early 6"});
  harness.runUntil(1);
  const BatchId wide = harness.submit({"train 10"}, {.needs = {.on = {"gpu"}, .cpus = {{"", 4}}}});
  harness.submit(std::vector<std::string>(100, "small 2.5"));
  harness.finish();
  EXPECT_EQ(harness.firstRunOf({wide, 1}).start, 6);
}

TEST(Requests, SeveralCardsArePlannedAsOneIs) {
  Harness harness({gpu("fast"), gpu("fast"), gpu("slow"), gpu("slow")});
  harness.seconds = [](const std::string& command, const Device& device) {
    return std::stod(command.substr(6)) * (device.kind == "slow" ? 2 : 1);
  };
  const std::vector<std::string> commands{"train 10", "train 10", "train 10", "train 60"};
  harness.teach(commands);
  harness.submit(commands, {.needs = {.on = {"gpu"}, .gpus = 2}});
  EXPECT_EQ(harness.finish(), 60);
}

TEST(Requests, JobsOfUnequalWidthFillTheirMachines) {
  Harness harness({{.kind = "a", .slots = 16}, {.kind = "a", .slots = 16}});
  Random random(1);
  std::vector<JobSpec> jobs;
  double work = 0;
  for (int job = 0; job < 300; ++job) {
    const auto cores = static_cast<int>(1 + random.below(8));
    jobs.push_back(jobWith("work 20", {.cpus = {{"", cores}}}));
    work += 20 * cores;
  }
  harness.submitJobs(jobs, {.needs = {.perJob = {.cpus = true}}});
  EXPECT_LE(harness.finish(), 1.05 * work / 32);
}

TEST(Requests, EveryPolicyKeepsEachJobToTheDevicesThatHoldIt) {
  for (const std::string& policy : policyNames()) {
    Harness harness({{.kind = "a", .slots = 2, .memory = {8}}, {.kind = "a", .slots = 8, .memory = {4}}});
    const std::vector<JobSpec> jobs{jobWith("wide 5", {.cpus = {{"", 6}}}),
                                    jobWith("large 5", {.memory = Bytes{6}}), jobWith("any 5", {})};
    const BatchId batch =
        harness.submitJobs(jobs, {.needs = {.perJob = {.memory = true, .cpus = true}}, .policy = policy});
    harness.finish();
    EXPECT_EQ(harness.firstRunOf({batch, 1}).device + harness.firstRunOf({batch, 2}).device, "a-1a-0")
        << policy;
  }
}

class LearnedNeeds : public testing::Test {
 protected:
  BatchId run(const std::string& command, std::size_t jobs, BatchSpec spec = {}) {
    const BatchId batch = harness.submit(std::vector(jobs, command), std::move(spec));
    harness.finish();
    return batch;
  }

  Harness harness{{{.kind = "core", .slots = 4}}, gigabytes(10)};
};

TEST_F(LearnedNeeds, BooksMemoryUnlessAnAmountIsStated) {
  harness.measures = [](Harness::Run& run, const Device&) { run.result.peakMemory = gigabytes(4); };
  run("big 10", 1);
  EXPECT_EQ(mostAtOnce(harness, run("big 10", 8)), 2);
  EXPECT_EQ(mostAtOnce(harness, run("big 10", 8, {.needs = {.memory = gigabytes(1)}})), 4);
}

TEST_F(LearnedNeeds, HeedsWhatRunningJobsHold) {
  harness.submit(std::vector<std::string>(8, "big 10"), {.needs = {.maxRunning = 1}});
  harness.runUntil(1);
  harness.scheduler.observeMemory({1}, gigabytes(4));
  const BatchId later = harness.submit(std::vector<std::string>(3, "big 10"));
  harness.runUntil(2);
  EXPECT_EQ(mostAtOnce(harness, later), 1);
}

TEST_F(LearnedNeeds, NeverKeepsAJobFromTheOnlyMachine) {
  harness.measures = [](Harness::Run& run, const Device&) { run.result.peakMemory = gigabytes(50); };
  run("huge 10", 1);
  EXPECT_EQ(mostAtOnce(harness, run("huge 10", 3)), 1);
}

TEST_F(LearnedNeeds, WaitsForMemoryThatOthersHoldAndSaysSo) {
  harness.measures = [](Harness::Run& run, const Device&) { run.result.peakMemory = gigabytes(6); };
  run("big 10", 1);
  harness.scheduler.observeLoad({0}, {.cores = 4, .availableMemory = gigabytes(2)});
  const BatchId batch = harness.submit({"big 10"});
  harness.runUntil(100);
  EXPECT_THAT(harness.scheduler.forecaster().obstacle(batch).value_or(""),
              HasSubstr("other processes hold the memory"));
  harness.scheduler.observeLoad({0}, {.cores = 4, .availableMemory = gigabytes(9)});
  EXPECT_EQ(harness.finish(), 10);
}

TEST_F(LearnedNeeds, RunsAsManyAtOnceAsKeepTheCoresBusyUnlessToldOtherwise) {
  for (const auto& [cores, atOnce] :
       {std::pair<double, std::size_t>{4, 1}, {3.2, 2}, {2, 2}, {1, 4}, {0.1, 4}}) {
    harness.measures = [cores = cores](Harness::Run& run, const Device&) {
      run.result.cpuTime = Seconds{10 * cores};
    };
    const std::string command = std::string(static_cast<std::size_t>(cores * 10), 'x') + " 10";
    run(command, 1);
    EXPECT_EQ(mostAtOnce(harness, run(command, 8)), atOnce) << cores;
    EXPECT_EQ(mostAtOnce(harness, run(command, 8, {.needs = {.maxRunning = 3}})), 3);
    EXPECT_EQ(mostAtOnce(harness, run(command, 8, {.needs = {.cpus = {{"", 1}}}})), 4);
  }
}

TEST_F(LearnedNeeds, TriesAJobThatOthersHeldBackWithTheCoresThatItWanted) {
  harness.measures = [](Harness::Run& run, const Device&) {
    run.result.cpuTime = Seconds{10};
    run.result.cpuWait = Seconds{30};
  };
  run("encode 10", 4);
  const BatchId batch = harness.submit({"encode 10", "encode 10"});
  harness.runUntil(harness.now + 1);
  EXPECT_EQ(mostAtOnce(harness, batch), 1);
}

TEST(RunningOut, OnlyThatWorkAvoidsTheSmallCards) {
  Harness harness({gpu("small", gigabytes(8)), gpu("large", gigabytes(24))});
  harness.fails = [](const std::string& command, const Device& device) {
    return command.starts_with("sweep") && device.kind == "small";
  };
  harness.measures = [](Harness::Run& run, const Device&) { run.result.lack = Lack::GpuMemory; };
  const BatchSpec spec{.needs = {.on = {"gpu"}}, .tries = 2};
  const BatchId sweep = harness.submit(std::vector<std::string>(8, "sweep 10"), spec);
  EXPECT_EQ(harness.finish(), 80);
  EXPECT_EQ(runsOn(harness, sweep, "small-0"), 1);
  EXPECT_FALSE(harness.scheduler.world().fleet[{0}].setAside);
  harness.submit({"other 10", "other 10"}, spec);
  EXPECT_EQ(harness.finish(), 10);
}

TEST(RunningOut, IsReadFromAProgramsLastWords) {
  for (const char* text :
       {"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 100.00 GiB.",
        "cupy.cuda.memory.OutOfMemoryError: Out of memory allocating 107,374,182,400 bytes",
        "XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying", "hipErrorOutOfMemory",
        "CUBLAS_STATUS_ALLOC_FAILED"})
    EXPECT_EQ(lackIn(text), Lack::GpuMemory) << text;
  for (const char* text : {"using cuda\nMemoryError\n", "what():  std::bad_alloc",
                           "java.lang.OutOfMemoryError: Java heap space", "xz: Cannot allocate memory"})
    EXPECT_EQ(lackIn(text), Lack::Memory) << text;
  EXPECT_EQ(lackIn("CUDA error: an illegal memory access was encountered"), Lack::None);
}

TEST(SettingAside, IsForOneProgramAndForAWhile) {
  Harness harness({{.kind = "odd"}, {.kind = "sound"}});
  bool mended = false;
  harness.fails = [&](const std::string& command, const Device& device) {
    return !mended && command.starts_with("picky") && device.kind == "odd";
  };
  const auto run = [&](const std::string& command) {
    const BatchId batch = harness.submit(std::vector<std::string>(8, command), {.tries = 2});
    harness.finish();
    return runsOn(harness, batch, "odd-0");
  };
  run("picky 1");
  EXPECT_TRUE(harness.scheduler.world().fleet[{0}].setAside);
  EXPECT_GT(run("other 1"), 0);
  EXPECT_EQ(run("picky 1"), 0);
  mended = true;
  harness.runUntil(harness.now + 3600);
  EXPECT_GT(run("picky 1"), 0);
}

TEST(Deadlines, GoFirstOnlyAsFarAsTheyMust) {
  for (const auto& [deadline, shortStart] : {std::pair(1e6, 0.0), {220.0, 200.0}}) {
    Harness harness({{.kind = "core"}});
    harness.teach({"long 10", "short 5"});
    harness.submit(std::vector<std::string>(20, "long 10"), {.deadline = Seconds{deadline}});
    const BatchId other = harness.submit(std::vector<std::string>(6, "short 5"));
    harness.finish();
    EXPECT_NEAR(harness.firstRunOf({other, 1}).start, shortStart, 30);
  }
}

TEST(Streams, ForgetWhatHasEndedAndStarveNoJob) {
  Harness harness({{.kind = "core", .slots = 64}});
  harness.teach({"work 1", "work 9"});
  const BatchId batch = harness.submitJobs({}, {}, Intake::Fed);
  for (int part = 0; part < 30; ++part) {
    std::vector<JobSpec> jobs(200, {.command = {"work 9"}});
    if (part == 0) jobs[0].command.text = "work 1";
    harness.append(batch, jobs);
    harness.runUntil(harness.now + 27);
  }
  const Batch& live = harness.scheduler.world().batches.at(batch);
  EXPECT_EQ(harness.states.at({batch, 1}), JobState::Done);
  EXPECT_GE(live.jobs.forgotten().done + 2 * JobList::kPageSize, live.counts.done);
  harness.scheduler.setControls(batch, {});
  harness.finish();
  EXPECT_EQ(harness.runs.size(), 6000);
}

}  // namespace
}  // namespace evenkeel::test
