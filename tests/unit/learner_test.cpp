#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>

#include "learning.h"

namespace evenkeel {
namespace {

TEST_F(Learning, FindsThePowerOfANumberAndIgnoresASeed) {
  for (int run = 0; run < 40; ++run) {
    const auto size = static_cast<double>(100 + random.below(900));
    ran({fmt::format("matmul --seed {} size={}", random.below(100000), size)}, "a",
        1e-6 * std::pow(size, 3) * noise(0.05));
  }
  EXPECT_NEAR(ratio({"matmul --seed 5 size=2000"}, "a", 8000), 1, 0.2);
}

TEST_F(Learning, UsesTheSizesOfFiles) {
  const auto command = [](int id, std::uint64_t size) {
    return Command{fmt::format("xz -k f{}", id), {{fmt::format("f{}", id), {size}}}};
  };
  for (int run = 0; run < 15; ++run) {
    const std::uint64_t size = 1'000'000 + random.below(50'000'000);
    ran(command(run, size), "a", static_cast<double>(size) / 1e6 * noise(0.05));
  }
  EXPECT_NEAR(ratio(command(99, 200'000'000), "a", 200), 1, 0.2);
}

TEST_F(Learning, TellsScriptsOfOneInterpreterApart) {
  for (int run = 1; run <= 10; ++run) {
    ran({fmt::format("cd x && python3 -u quick.py {}", run)}, "a", 1);
    ran({fmt::format("cd x && python3 -u slow.py {}", run)}, "a", 100 * run);
  }
  EXPECT_NEAR(ratio({"cd x && python3 -u quick.py 20"}, "a", 1), 1, 0.15);
  EXPECT_NEAR(ratio({"cd x && python3 -u slow.py 20"}, "a", 2000), 1, 0.15);
}

TEST_F(Learning, CarriesTheSpeedOfAKindToAProgramThatNeverRanThere) {
  for (int run = 0; run < 10; ++run) {
    ran({"encode"}, "old", 40);
    ran({"encode"}, "new", 10);
    ran({"render"}, "old", 800);
  }
  EXPECT_NEAR(ratio({"render"}, "new", 200), 1, 0.2);
  EXPECT_GT(predict({"render"}, "new").spread, 3 * predict({"render"}, "old").spread);
  EXPECT_TRUE(predict({"unheard-of"}, "new").guess());
}

TEST_F(Learning, RemembersCommandsWhoseWordsSayNothing) {
  std::vector<double> times;
  for (int task = 0; task < 300; ++task) {
    times.push_back(10 * noise(1));
    ran({fmt::format("task t{}", task)}, "a", times.back());
  }
  for (int task = 0; task < 300; task += 17)
    EXPECT_NEAR(ratio({fmt::format("task t{}", task)}, "a", times[task]), 1, 0.15);
}

TEST_F(Learning, FollowsASuddenChangeOnOneKind) {
  for (int run = 0; run < 400; ++run)
    ran({fmt::format("job {}", run + 100)}, run % 2 == 0 ? "a" : "b", 10 * noise(0.05));
  predict({"job 300"}, "a");
  for (int run = 0; run < 10; ++run)
    ran({fmt::format("job {}", run * 31 + 101)}, run % 2 == 0 ? "a" : "b",
        (run % 2 == 0 ? 30 : 10) * noise(0.05));
  EXPECT_NEAR(ratio({"job 300"}, "a", 30), 1, 0.15);
  EXPECT_NEAR(ratio({"job 300"}, "b", 10), 1, 0.15);
}

TEST_F(Learning, FollowsSlowDriftAndShrugsOffOneFreakRun) {
  for (int run = 0; run < 1000; ++run) ran({"job"}, "a", (10 + run / 100.0) * noise(0.05));
  ran({"job"}, "a", 5000);
  EXPECT_NEAR(ratio({"job"}, "a", 20), 1, 0.1);
}

TEST_F(Learning, TakesAStoppedRunAsALowerBoundOnly) {
  for (int run = 0; run < 10; ++run) ran({"job"}, "a", 10);
  for (int run = 0; run < 10; ++run) ran({"job"}, "a", 0.1, true);
  EXPECT_NEAR(ratio({"job"}, "a", 10), 1, 0.05);
  ran({"job"}, "a", 60, true);
  EXPECT_GT(predict({"job"}, "a").median.count(), 60);
}

TEST_F(Learning, ItsRangeHoldsAboutFourTimesInFive) {
  for (const double deviation : {0.05, 0.8}) {
    int inside = 0;
    for (int run = 0; run < 700; ++run) {
      const std::size_t steps = 100 + random.below(100000);
      const Command command{fmt::format("{} --steps {}", deviation < 0.1 ? "steady" : "wild", steps)};
      const Seconds actual{static_cast<double>(steps) * noise(deviation)};
      const Prediction prediction = predict(command, "a");
      inside += run >= 200 && actual >= prediction.low() && actual <= prediction.high() ? 1 : 0;
      ran(command, "a", actual.count());
    }
    EXPECT_NEAR(inside / 500.0, 0.8, 0.07) << deviation;
  }
}

TEST_F(Learning, KeepsABoundedHistoryThatStillHoldsRareWork) {
  ran({"job rare"}, "a", 500);
  for (int run = 0; run < 30000; ++run) ran({fmt::format("job common --id {}", run)}, "a", noise(0.05));
  EXPECT_LE(examples - learner.takeForgotten().size(), 6144);
  EXPECT_NEAR(ratio({"job rare"}, "a", 500), 1, 0.3);
}

TEST_F(Learning, ARunThatIsStoppedAtOnceLeavesAGuessAGuess) {
  ran({"train"}, "core", 1, true);
  EXPECT_TRUE(predict({"train"}, "core").guess());
}

TEST_F(Learning, ALaunchersSettingIsNotTheProgram) {
  for (const std::string launcher : {"timeout 10m ", "taskset -c 0-3,8 ", "taskset 0xff "}) {
    ran({launcher + "7z"}, "core", 100);
    EXPECT_EQ(predict({launcher + "gzip"}, "core").runs, 0) << launcher;
  }
  EXPECT_EQ(predict({"7z"}, "core").runs, 3);
}

TEST_F(Learning, WorkThatOutgrowsItsStartUpTimeIsFollowedAndDoubtedBeyondTheRuns) {
  const auto seconds = [](double size) { return 0.2 + std::pow(size / 16'000, 2); };
  const auto command = [](int size) { return Command{fmt::format("./p {}", size)}; };
  for (const int size : {64, 128, 256, 512}) ran(command(size), "a", seconds(size) * noise(0.05));
  for (int i = 0; i < 20; ++i) {
    const int size = 1024 * (1 + i * 7 % 20);
    predict(command(size), "a");
    ran(command(size), "a", seconds(size) * noise(0.05));
  }
  EXPECT_NEAR(ratio(command(20'000), "a", seconds(20'000)), 1, 0.15);
  EXPECT_NEAR(ratio(command(30'000), "a", seconds(30'000)), 1, 0.3);
  EXPECT_GT(predict(command(1'000'000), "a").spread, 1);
}

}  // namespace
}  // namespace evenkeel
