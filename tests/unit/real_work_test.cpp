// The learner on the sorts of work that people bring.
#include <fmt/core.h>

#include <functional>

#include "learning.h"

namespace evenkeel {
namespace {

class RealWork : public Learning {
 protected:
  Command onFile(const std::string& program, double megabytes) {
    const std::string file = fmt::format("S{}.bam", random.below(1'000'000));
    return {program + " " + file, {{file, {static_cast<std::uint64_t>(megabytes * 1e6)}}}};
  }
  static Command with(Command command, const Clue& clue) {
    command.clues.push_back(clue);
    return command;
  }
  static Clue script(std::string_view path, std::string_view content) {
    return {Clue::Sort::Script, keyOf(path), keyOf(content)};
  }
  static Clue number(Clue::Sort sort, std::string_view name, double value) {
    return {sort, keyOf(name), keyOf(std::to_string(value)), value};
  }
  bool covers(const Command& command, std::string_view kind, double seconds) {
    const Prediction prediction = predict(command, kind);
    return prediction.low().count() <= seconds && seconds <= prediction.high().count();
  }
  static std::string nameOf(int program) {
    return fmt::format("step{:c}{:c}", 'a' + program / 26, 'a' + program % 26);
  }
};

TEST_F(RealWork, AFixedCostAndARateHoldForInputsAHundredTimesLarger) {
  int inside = 0;
  for (int program = 0; program < 60; ++program) {
    const double rate = 0.1 * std::pow(30, random.fraction());
    const auto seconds = [&](double megabytes) { return (10 + rate * megabytes) * noise(0.08); };
    for (int run = 0; run < 12; ++run) {
      const double megabytes = std::pow(200, run / 11.0);
      ran(onFile(nameOf(program), megabytes), "a", seconds(megabytes));
    }
    EXPECT_NEAR(std::log(ratio(onFile(nameOf(program), 20'000), "a", 10 + rate * 20'000)), 0, 0.5) << program;
    inside += covers(onFile(nameOf(program), 20'000), "a", seconds(20'000)) ? 1 : 0;
  }
  EXPECT_GE(inside, 42);
}

TEST_F(RealWork, AProgramThatIgnoresItsInputIsNotScaledUp) {
  for (int run = 0; run < 20; ++run) ran(onFile("check", std::pow(200, run / 19.0)), "a", 3 * noise(0.03));
  EXPECT_NEAR(ratio(onFile("check", 2000), "a", 3), 1, 0.25);
}

TEST_F(RealWork, AConstantReferenceDoesNotHideTheInputThatVaries) {
  const auto command = [&](double megabytes) {
    Command aligned = onFile("align -x genome.fa", megabytes);
    aligned.inputs.push_back({"genome.fa", {3'000'000'000}});
    return aligned;
  };
  for (int run = 1; run <= 10; ++run) ran(command(run * 5), "a", (20 + run * 10) * noise(0.03));
  EXPECT_NEAR(ratio(command(1000), "a", 2020), 1, 0.25);
}

TEST_F(RealWork, TenRunsOnANewMachineTellOfEveryProgram) {
  for (int program = 0; program < 30; ++program) {
    for (int run = 1; run <= 8; ++run)
      ran(onFile(nameOf(program), run * 10), "old", (program + run * 3.0) * noise(0.05));
  }
  for (int program = 0; program < 10; ++program)
    ran(onFile(nameOf(program), 45), "new", (program + 13.5) / 3 * noise(0.15));
  for (int program = 10; program < 30; ++program) {
    EXPECT_NEAR(ratio(onFile(nameOf(program), 60), "new", (program + 18.0) / 3), 1, 0.2);
    EXPECT_GT(predict(onFile(nameOf(program), 60), "new").spread, 0.15);
    EXPECT_LT(predict(onFile(nameOf(program), 60), "new").spread,
              predict(onFile(nameOf(program), 60), "never used").spread / 2);
  }
}

TEST_F(RealWork, TwoModesThatTheCommandShowsEachHaveTheirOwnLine) {
  const auto seconds = [](bool quick, double megabytes) { return quick ? 5.0 : 20 + 2 * megabytes; };
  for (int run = 0; run < 30; ++run) {
    const double megabytes = std::pow(100, random.fraction());
    ran(onFile(run % 2 == 0 ? "call --mode quick" : "call --mode full", megabytes), "a",
        seconds(run % 2 == 0, megabytes) * noise(0.03));
  }
  EXPECT_NEAR(ratio(onFile("call --mode quick", 500), "a", 5), 1, 0.3);
  EXPECT_NEAR(ratio(onFile("call --mode full", 500), "a", 1020), 1, 0.2);
}

TEST_F(RealWork, OfTwoHiddenModesTheCommonerIsPredictedAndTheRangeAndMeanHoldBoth) {
  for (const bool sameCommand : {false, true}) {
    const auto command = [&] { return sameCommand ? Command{"fetch"} : onFile("compare", 50); };
    int inside = 0;
    for (int run = 0; run < 400; ++run) {
      const double seconds = (random.fraction() < 0.7 ? 0.1 : 10) * noise(0.1);
      inside += run >= 100 && covers(command(), "a", seconds) ? 1 : 0;
      ran(command(), "a", seconds);
    }
    const Prediction prediction = predict(command(), "a");
    EXPECT_NEAR(inside / 300.0, 0.8, 0.1) << sameCommand;
    EXPECT_LT(prediction.median.count(), 0.2) << sameCommand;
    EXPECT_GT(prediction.low().count(), 0.02) << sameCommand;
    EXPECT_GT(prediction.high().count(), 4) << sameCommand;
    EXPECT_NEAR(std::log(prediction.mean().count() / 3), 0, 0.9) << sameCommand;
  }
}

TEST_F(RealWork, SubcommandsInLongScriptsAreLearnedApart) {
  const auto command = [&](const std::string& subcommand, double megabytes) {
    std::string text =
        fmt::format("# step\nmkdir -p t{0}\nexport ID=x{0}\ntool \\\n  {1}", random.below(9999), subcommand);
    for (char option = 'a'; option <= 'z'; ++option)
      text += fmt::format(" \\\n  --{0}x {1:x}.{0} --{0}y on", option, random.below(1U << 30));
    return onFile(text, megabytes);
  };
  for (int run = 1; run <= 5; ++run) {
    ran(command("sort", run * 20), "a", (2 + run * 20) * noise(0.03));
    ran(command("index", run * 20), "a", 1.5 * noise(0.03));
  }
  EXPECT_NEAR(ratio(command("sort", 300), "a", 302), 1, 0.2);
  EXPECT_NEAR(ratio(command("index", 90), "a", 1.5), 1, 0.2);
  EXPECT_LT(predict(command("sort", 70), "a").spread, 0.3);
  EXPECT_GT(predict(command("merge", 70), "a").spread, 0.6);
}

TEST_F(RealWork, SettingsThatInteractAreStillLearned) {
  const auto seconds = [](std::size_t net, std::size_t batch, std::size_t steps) {
    return static_cast<double>(steps * (1 + (net * 5 + batch * batch * 3) % 7)) / 100;
  };
  const auto command = [](std::size_t net, std::size_t batch, std::size_t steps) {
    return Command{fmt::format("train --net n{:c} --batch {} --steps {}", 'a' + net, 16 << batch, steps)};
  };
  for (int run = 0; run < 120; ++run) {
    const std::size_t steps = 1000 + random.below(50'000);
    ran(command(run % 4, run / 4 % 3, steps), "a", seconds(run % 4, run / 4 % 3, steps) * noise(0.05));
  }
  for (std::size_t setup = 0; setup < 12; ++setup)
    EXPECT_NEAR(ratio(command(setup % 4, setup / 4, 9000), "a", seconds(setup % 4, setup / 4, 9000)), 1, 0.1);
}

TEST_F(RealWork, AVariableCountsOnceItIsSeenToMatterAndOtherwiseDoesNoHarm) {
  const auto command = [&](const std::string& program, double epochs) {
    return with(with({program}, number(Clue::Sort::Variable, "EPOCHS", epochs)),
                number(Clue::Sort::Variable, "WINDOW", static_cast<double>(1 + random.below(99'999))));
  };
  for (const double epochs : {2, 10, 5, 20, 2, 40}) {
    for (const std::string program : {"train", "plot"}) {
      predict(command(program, epochs), "a");
      ran(command(program, epochs), "a", (program == "train" ? epochs : 7) * noise(0.03));
    }
  }
  EXPECT_NEAR(ratio(command("train", 30), "a", 30), 1, 0.15);
  EXPECT_NEAR(ratio(command("train", 400), "a", 400), 1, 0.3);
  EXPECT_NEAR(ratio(command("plot", 300), "a", 7), 1, 0.15);
}

TEST_F(RealWork, RunsWithoutCluesCountForTheScriptAndItsSettingsAreThenTakenUp) {
  for (int run = 0; run < 500; ++run) ran({"./train.py a.yaml"}, "a", 10 * noise(0.05));
  const auto command = [](double epochs) {
    return with(with({"./train.py a.yaml"}, script("/p/train.py", "code")),
                number(Clue::Sort::Setting, "epochs", epochs));
  };
  EXPECT_NEAR(ratio(command(10), "a", 10), 1, 0.05);
  EXPECT_LT(predict(command(10), "a").spread, 0.1);
  for (const double epochs : {10, 20, 40, 80, 5, 30}) {
    ran(command(epochs), "a", epochs * noise(0.05));
    predict(command(epochs), "a");
  }
  EXPECT_NEAR(ratio(command(60), "a", 60), 1, 0.3);
}

TEST_F(RealWork, AnEditWidensTheRangeUntilOneRunShowsWhatItDid) {
  const auto command = [](const char* content, int size) {
    return with({fmt::format("./job.sh {}", size)}, script("/p/job.sh", content));
  };
  for (int run = 1; run <= 20; ++run) ran(command("old", run), "a", run * noise(0.03));
  EXPECT_LT(predict(command("old", 8), "a").spread, 0.1);
  EXPECT_NEAR(ratio(command("slow", 8), "a", 8), 1, 0.1);
  EXPECT_TRUE(covers(command("slow", 8), "a", 80));
  ran(command("slow", 8), "a", 80);
  EXPECT_NEAR(ratio(command("slow", 16), "a", 160), 1, 0.2);
  EXPECT_NEAR(ratio(command("old", 16), "a", 16), 1, 0.1);
}

TEST_F(RealWork, AnEditKeepsWhatWasKnownOfEachCommand) {
  const auto command = [](const char* content, int task) {
    return with({fmt::format("./job.sh t{}", task)}, script("/p/job.sh", content));
  };
  std::vector<double> times;
  for (int task = 0; task < 100; ++task) ran(command("old", task), "a", times.emplace_back(10 * noise(1)));
  for (int task = 0; task < 3; ++task) ran(command("with a comment", task), "a", times[task]);
  for (int task = 50; task < 100; task += 7)
    EXPECT_NEAR(std::log(ratio(command("with a comment", task), "a", times[task])), 0, 0.5);
}

TEST_F(RealWork, ACopyThatTakesLongerLeavesTheOriginalAlone) {
  const auto command = [](const char* path) { return with({"./train.py"}, script(path, "code")); };
  for (int run = 0; run < 6; ++run) ran(command("/p/train.py"), "a", noise(0.02));
  EXPECT_NEAR(ratio(command("/q/train.py"), "a", 1), 1, 0.05);
  EXPECT_GT(predict(command("/q/train.py"), "a").spread, 0.4);
  for (int run = 0; run < 4; ++run) ran(command("/q/train.py"), "a", 15 * noise(0.02));
  EXPECT_NEAR(ratio(command("/p/train.py"), "a", 1), 1, 0.1);
  EXPECT_NEAR(ratio(command("/q/train.py"), "a", 15), 1, 0.1);
}

TEST_F(RealWork, AScriptThatCannotBeSeenIsToldByItsWholeName) {
  for (int run = 0; run < 4; ++run) ran({"docker run lab python /app/step1.py"}, "a", 1);
  EXPECT_TRUE(predict({"docker run lab python /app/step2.py"}, "a").guess());
}

TEST_F(RealWork, ScriptsThatAreWrittenForEachJobAreLearnedTogether) {
  const auto command = [&](int job, double megabytes) {
    return with(onFile(fmt::format("sh job{}.sh", job), megabytes),
                script(std::to_string(job), std::to_string(job)));
  };
  for (int job = 0; job < 40; ++job)
    ran(command(job, 1 + job % 7 * 10), "a", (1 + job % 7 * 10) * noise(0.05));
  EXPECT_NEAR(ratio(command(99, 45), "a", 45), 1, 0.2);
  EXPECT_LT(predict(command(99, 45), "a").spread, 0.6);
}

TEST_F(RealWork, AScriptGivenToAnUnknownProgramIsNewUntilSuchScriptsProveAlike) {
  for (int run = 0; run < 20; ++run) ran({"launcher old.sh"}, "a", 1);
  EXPECT_TRUE(predict({"launcher new.sh"}, "a").guess());
  for (int file = 0; file < 20; ++file) ran({"lint " + nameOf(file) + ".sh"}, "a", noise(0.1));
  EXPECT_EQ(predict({"lint new.sh"}, "a").runs, 20);
}

}  // namespace
}  // namespace evenkeel
