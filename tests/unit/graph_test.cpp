#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/domain/random.h"
#include "engine/policies/plan/graph_search.h"
#include "harness.h"

namespace evenkeel::test {
namespace {

using testing::ElementsAre;

constexpr BatchId kFirst{1};

JobSpec jobAfter(const std::string& command, const std::vector<JobId>& earlier) {
  Links links;
  for (const JobId id : earlier) links.after.push_back({id});
  dropRepeats(links.after);
  return {.command = {command}, .links = std::make_shared<Links>(std::move(links))};
}

double slowAndFast(const std::string& command, const Device& device) {
  return std::stod(command.substr(command.rfind(' ') + 1)) * (device.kind == "slow" ? 4 : 1);
}

TEST(Graphs, TheHeadOfALongChainGoesBeforeLongerJobs) {
  Harness harness({{.kind = "slow"}, {.kind = "fast"}});
  harness.seconds = slowAndFast;
  harness.teach({"side 5", "head 1", "tail 20"});
  harness.submitJobs({jobAfter("side 5", {}), jobAfter("head 1", {}), jobAfter("tail 20", {{kFirst, 2}})},
                     {});
  EXPECT_EQ(harness.finish(), 21);
}

TEST(Graphs, OneJobBatchesThatEdgesJoinArePlannedAsOne) {
  Harness harness({{.kind = "core"}, {.kind = "core"}});
  harness.teach({"short 2", "head 3", "tail 20"});
  const BatchId root = harness.submit({"short 2"});
  for (int sibling = 0; sibling < 4; ++sibling) harness.submit({"short 2"}, {.after = {{{root, 0}}}});
  const BatchId head = harness.submit({"head 3"}, {.after = {{{root, 0}}}});
  harness.submit({"tail 20"}, {.after = {{{head, 0}}}});
  EXPECT_EQ(harness.finish(), 25);
}

TEST(Graphs, APausedJobHoldsUpOnlyItsDescendants) {
  Harness harness({{.kind = "core"}});
  harness.submitJobs({jobAfter("a 1", {}), jobAfter("b 1", {{kFirst, 1}}), jobAfter("c 50", {})}, {});
  harness.scheduler.pause({kFirst, 1}, Pause::Queue);
  harness.runUntil(60);
  EXPECT_EQ(harness.states.at({kFirst, 3}), JobState::Done);
  harness.scheduler.pause({kFirst, 1}, Pause::None);
  harness.finish();
  EXPECT_EQ(harness.runs.size(), 3);
}

TEST(Graphs, AFailureCancelsAChainOfAnyLength) {
  constexpr std::uint32_t kLength = 20'000;
  Harness harness({{.kind = "core"}});
  harness.fails = [](const std::string&, const Device&) { return true; };
  std::vector<JobSpec> jobs{jobAfter("a 1", {})};
  for (std::uint32_t job = 1; job < kLength; ++job) jobs.push_back(jobAfter("a 1", {{kFirst, job}}));
  harness.submitJobs(jobs, {}, Intake::Open);
  harness.runUntil(2);
  const Batch& batch = harness.scheduler.world().batches.at(kFirst);
  EXPECT_EQ(batch.counts, (JobCounts{.failed = 1, .cancelled = kLength - 1}));
  // The first job has been forgotten by now, and has still failed.
  harness.append(kFirst, {jobAfter("a 1", {{kFirst, 1}})});
  EXPECT_EQ(batch.counts.cancelled, kLength);
}

TEST(Graphs, AJobStaysWhereItsFilesNeedNotTravel) {
  Harness harness({{.kind = "core"}});
  harness.scheduler.setInventory({{{.name = "core-0", .kind = "core"}}}, "far");
  harness.scheduler.changeMachine("far", [](Machine& machine) { machine.online = true; });
  harness.teach({"a 10", "b 10"});
  std::vector<JobSpec> jobs{jobAfter("a 10", {}), jobAfter("b 10", {{kFirst, 1}}),
                            jobAfter("b 10", {{kFirst, 1}})};
  for (JobSpec& job : jobs)
    job.staged = std::make_shared<StagedFiles>(
        StagedFiles{{{"data", {&job == &jobs.back() ? 1000 : 60'000'000'000U}}}});
  harness.submitJobs(jobs, {.needs = {.staged = true}});
  EXPECT_EQ(harness.finish(), 20);
  EXPECT_EQ(harness.firstRunOf({kFirst, 3}).device, "far/core-0");
}

/// Jobs of unequal widths in three batches, of which one has a cap.
void runRandomGraph(const std::string& policy, std::uint64_t seed) {
  Random random(seed);
  Harness harness({{.kind = "slow", .slots = 3}, {.kind = "fast", .slots = 2}, {.kind = "slow", .slots = 3}});
  harness.seconds = slowAndFast;
  std::map<JobId, std::vector<JobId>> parents;
  for (BatchId batch = kFirst; batch.value <= 3; ++batch.value) {
    std::vector<JobSpec> jobs;
    for (auto count = 1 + random.below(12); count > 0; --count) {
      std::vector<JobId> earlier;
      for (auto edges = parents.empty() ? 0 : random.below(3); edges > 0; --edges)
        earlier.push_back(std::next(parents.begin(), static_cast<int>(random.below(parents.size())))->first);
      jobs.push_back(jobAfter("job " + std::to_string(1 + random.below(20)), earlier));
      jobs.back().own =
          std::make_shared<OwnNeeds>(OwnNeeds{{.cpus = {{"", static_cast<int>(1 + random.below(3))}}}});
      parents[{batch, static_cast<std::uint32_t>(jobs.size())}] = earlier;
    }
    harness.submitJobs(jobs, {.needs = {.maxRunning = batch.value == 2 ? 2 : 0, .perJob = {.cpus = true}},
                              .priority = static_cast<int>(random.below(4) / 3),
                              .policy = policy});
  }
  harness.finish();
  ASSERT_EQ(harness.runs.size(), parents.size());
  for (const auto& [job, earlier] : parents) {
    for (const JobId parent : earlier)
      EXPECT_GE(harness.firstRunOf(job).start, harness.firstRunOf(parent).end);
  }
}

TEST(Graphs, EveryPolicyRunsEachJobOnceAndAfterItsParents) {
  for (const std::string& policy : policyNames()) {
    for (std::uint64_t seed = 0; seed < (policy == "plan" || policy == "heft" ? 30U : 3U); ++seed) {
      SCOPED_TRACE(policy + " " + std::to_string(seed));
      runRandomGraph(policy, seed);
    }
  }
}

Network networkOf(std::vector<std::vector<double>> lanes, const std::vector<double>& times,
                  const std::vector<std::pair<Network::Node, Network::Node>>& edges) {
  Network network{.lanes = std::move(lanes)};
  for (const double time : times) network.costs.push_back({time});
  network.fixed.assign(times.size() / network.lanes.size(), -1);
  network.capOf.assign(network.size(), Network::kNone);
  network.setEdges(edges);
  return network;
}

TEST(Timetables, HeftFillsAGapAndNamesTheCriticalPath) {
  const Network network = networkOf({{0}, {0}}, {4, 90, 90, 10, 90, 3}, {{0, 1}});
  const Timetable table = heft(network);
  EXPECT_EQ(table.finish, 14);
  EXPECT_EQ(table.entries[2].start, 0);
  EXPECT_THAT(criticalPath(network, table, 1), ElementsAre(0, 1));
}

TEST(Timetables, TheSearchGivesEachKindWhatItIsRelativelyBestAt) {
  std::vector<double> times;
  for (int job = 0; job < 40; ++job)
    times.insert(times.end(), {job < 20 ? 10.0 : 1.0, job < 20 ? 11.0 : 10.0});
  const Network network = networkOf({{0}, {0}}, times, {{0, 39}});
  GraphTuning tuning;
  EXPECT_LE(searchTimetable(network, tuning, 300, 1).finish, 120);
}

}  // namespace
}  // namespace evenkeel::test
