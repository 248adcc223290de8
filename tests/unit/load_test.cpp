#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/simulate/simulator.h"
#include "base/domain/heterogeneity.h"
#include "harness.h"

namespace evenkeel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

double levelOf(const std::vector<double>& speeds) { return heterogeneityOf(speeds).level; }

double levelAfterAdding(std::size_t count, double speed) {
  std::vector<double> speeds{10, 100, 1000};
  speeds.insert(speeds.end(), count, speed);
  return levelOf(speeds);
}

TEST(Heterogeneity, MatchesSouzaEtAlsMachines) {
  EXPECT_NEAR(levelOf({400.91, 451.05, 1200.07, 1666.73, 2017.99}), 0.5030, 5e-5);
  EXPECT_NEAR(levelOf({512, 512, 64, 256, 512}), 0.4552, 5e-5);
  EXPECT_NEAR(levelOf({192, 128, 256, 256, 256}), 0.2118, 5e-5);
  EXPECT_NEAR(levelOf({196, 243, 415, 512, 256}), 0.3430, 5e-5);
  EXPECT_NEAR(levelOf({64.9, 5753.3, 5559.5, 15988.2}), 0.6685, 5e-5);
  EXPECT_EQ(levelOf({100, 100, 100}), 0);
}

TEST(Heterogeneity, FallsWithFastMachinesAndFirstRisesWithSlowOnes) {
  for (std::size_t added = 0; added < 100; ++added)
    EXPECT_LT(levelAfterAdding(added + 1, 1000), levelAfterAdding(added, 1000));
  EXPECT_LT(levelAfterAdding(100, 1000), 0.05);
  EXPECT_GT(levelAfterAdding(10, 10), levelAfterAdding(0, 10));
  EXPECT_LT(levelAfterAdding(10'000, 10), 0.05);
}

/// Jobs of 10 s on two equal devices, of which the first has that many other busy threads.
Workload sharedPair(std::size_t jobs, double runQueue) {
  Workload workload{.background = {{0, Seconds{0}, runQueue}}};
  workload.setDevices(devicesOf({{.kind = "core"}, {.kind = "core"}}));
  workload.jobs.assign(jobs, {.spec = {.command = {"job"}}, .costs = {{Seconds{10}}}});
  return workload;
}

std::ptrdiff_t jobsOnFirst(const Workload& workload, const std::string& policy) {
  const Schedule schedule = simulateExactly(workload, {.policy = policy}, makePolicy);
  return std::count_if(schedule.runs.begin(), schedule.runs.end(),
                       [](const auto& run) { return run.device == 0; });
}

TEST(LoadAwarePolicies, GiveABusyDeviceLess) {
  EXPECT_EQ(jobsOnFirst(sharedPair(20, 3), "round-robin"), 10);
  for (const char* policy : {"dpwp", "adaptive", "yalb", "neuro"}) {
    EXPECT_EQ(jobsOnFirst(sharedPair(20, 0), policy), 10) << policy;
    EXPECT_EQ(jobsOnFirst(sharedPair(3, 3), policy), 0) << policy;
  }
  EXPECT_EQ(jobsOnFirst(sharedPair(20, 3), "plan"), 4);
}

TEST(LoadAwarePolicies, AdaptiveTakesTurnsUnderItsThreshold) {
  EXPECT_EQ(jobsOnFirst(sharedPair(1, 0.15), "dpwp"), 0);
  EXPECT_EQ(jobsOnFirst(sharedPair(1, 0.15), "adaptive"), 1);
  EXPECT_EQ(jobsOnFirst(sharedPair(1, 0.15), "adaptive:0.01"), 0);
}

TEST(LoadAwarePolicies, NeuroSaysWhenItIsUntrained) {
  EXPECT_THAT(simulateExactly(sharedPair(2, 1), {.policy = "neuro"}, makePolicy).notices,
              ElementsAre(HasSubstr("uses the YALB delay")));
}

TEST(BackgroundLoad, StretchesOnlyThePartOfARunThatItOverlaps) {
  Workload workload = sharedPair(1, 0);
  workload.background = {{0, Seconds{4}, 1}, {0, Seconds{8}, 0}};
  EXPECT_EQ(simulateExactly(workload, {}, makePolicy).runs.at(0).end, Seconds{12});
}

TEST(BackgroundLoad, IsNotLearnedAsASlowJob) {
  Workload workload = sharedPair(10, 3);
  workload.background.push_back({1, Seconds{0}, 2});
  Learner learner;
  simulate(workload, {}, learner, makePolicy);
  const std::string_view kind = "core";
  Prediction answer;
  learner.predict({.command = &workload.jobs[0].spec.command}, {&kind, 1}, {&answer, 1});
  EXPECT_NEAR(answer.median.count(), 10, 0.3);
}

TEST(DelayModels, TheNetTakesOverWhereTheRunQueueMisleads) {
  DelayModels models;
  const auto situation = [](double runQueue) {
    LoadHistory load;
    load.add({.runQueue = runQueue}, {});
    return situationOf(load, 1, {});
  };
  EXPECT_FALSE(models.neuro("core", situation(2)));
  EXPECT_DOUBLE_EQ(models.best("core", situation(2)), 3);
  // As when the neighbours run at a low priority.
  for (int run = 0; run < 100; ++run) models.learn({"core", situation(run % 5), 1 + 0.25 * (run % 5)});
  EXPECT_NEAR(models.best("core", situation(2)), 1.5, 0.15);
  EXPECT_EQ(models.best("core", situation(0)), 1);
  EXPECT_DOUBLE_EQ(models.best("other", situation(2)), 3);
}

TEST(Probes, GiveANewKindItsFirstEstimate) {
  Learner learner;
  learner.assumeSpeed("slow", 2);
  learner.assumeSpeed("fast", 8);
  const Command command{"job"};
  learner.learn({.command = command, .kind = "slow", .elapsed = Seconds{100}});
  const std::array<std::string_view, 2> kinds{"slow", "fast"};
  std::array<Prediction, 2> answers;
  learner.predict({.command = &command}, kinds, answers);
  EXPECT_NEAR(answers[0].median / answers[1].median, 4, 0.6);
}

}  // namespace
}  // namespace evenkeel::test
