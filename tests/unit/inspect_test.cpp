#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <map>

#include "client/inspect/command_inspector.h"
#include "fake_root.h"

namespace evenkeel::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

class Inspecting : public FakeRoot {
 protected:
  Inspection inspect(const std::string& text, const InspectionLimits& limits = {}) {
    command = {text};
    return inspectCommands(std::array{&command}, {.folder = root, .environment = environment}, limits);
  }
  std::map<std::string, double> numbersIn(const std::string& text, Clue::Sort sort = Clue::Sort::Setting) {
    std::map<std::string, double> numbers;
    for (const auto& [name, clue] : inspect(text).shared) {
      if (clue.sort == sort && clue.number) numbers[name] = *clue.number;
    }
    return numbers;
  }
  double bytesIn(const std::string& text) {
    inspect(text);
    double bytes = 0;
    for (const InputFile& input : command.inputs) bytes += static_cast<double>(input.size.value);
    return bytes;
  }

  Command command;
  std::string environment;
};

TEST_F(Inspecting, EveryFormatGivesTheSameSettings) {
  put("/a.yaml", "\xEF\xBB\xBFtrain:\r\n  epochs: 40 # many\r\n  net: big\r\n");
  put("/a.json", R"({"train": {"epochs": 40.0, "net": "big"}})");
  put("/a.toml", "[train]\nepochs = 4_0\nnet = 'big'\n");
  put("/a.INI", "; note\n[train]\n  Epochs: 40 # many\n  net = 'big'\n");
  const std::vector<Clue> expected = inspect("train a.yaml").sharedClues();
  ASSERT_EQ(expected.size(), 3);
  for (const std::string file : {"a.yaml", "a.json", "a.toml", "a.INI"}) {
    EXPECT_THAT(numbersIn("train --config=" + file), ElementsAre(Pair("train.epochs", 40))) << file;
    EXPECT_THAT(inspect("train " + file).sharedClues(), ElementsAre(testing::_, expected[1], expected[2]))
        << file;
  }
}

TEST_F(Inspecting, AFileThatDoesNotParseOrIsLargeIsOnlyASize) {
  std::string dotted = "a";
  for (int level = 0; level < 30'000; ++level) dotted += ".a";
  const std::map<std::string, std::string> files{{"a.yaml", "a: [1, 2"},
                                                 {"a.json", "{\"a\": 1,,}"},
                                                 {"a.toml", "a = = 1"},
                                                 {"a.ini", "just words"},
                                                 {"zeros.json", "\0\0\0"s},
                                                 {"deep.yaml", std::string(60'000, '[')},
                                                 {"deep.json", std::string(60'000, '[')},
                                                 {"deep.toml", dotted + "=1"},
                                                 {"large.yaml", "a: 1\n" + std::string(100'000, '\n')}};
  for (const auto& [name, content] : files) {
    put("/" + name, content);
    EXPECT_THAT(inspect("train " + name).shared, IsEmpty()) << name;
    EXPECT_EQ(bytesIn("train " + name), content.size()) << name;
  }
}

TEST_F(Inspecting, EndlessAliasesAndPipesDoNotHoldItUp) {
  std::string bomb = "self: &self {again: *self, and: *self}\nl0: &l0 [1, 1, 1, 1]\n";
  for (int level = 1; level < 40; ++level)
    bomb += fmt::format("l{0}: &l{0} [*l{1}, *l{1}, *l{1}, *l{1}]\n", level, level - 1);
  put("/bomb.yaml", bomb);
  EXPECT_LE(inspect("train bomb.yaml").shared.size(), 257);
  put("/long.yaml", "k: &k " + std::string(50'000, 'x') + "\nm: &m {*k : *m, a: *m, b: *k}\n");
  for (const NamedClue& named : inspect("train long.yaml").shared) EXPECT_LT(named.name.size(), 3000);
  ASSERT_EQ(::mkfifo((root + "/pipe.yaml").c_str(), 0600), 0);
  EXPECT_FALSE(inspect("./pipe.yaml pipe.yaml").cutShort);
  EXPECT_THAT(command.inputs, IsEmpty());
}

TEST_F(Inspecting, TwoFilesKeepTheirSettingsOfOneNameApart) {
  put("/base.yaml", "epochs: 1");
  put("/more.ini", "epochs = 60\nnotes =\n  first\n  second\n");
  const std::vector<Clue> clues = inspect("train base.yaml more.ini").sharedClues();
  ASSERT_EQ(clues.size(), 5);
  EXPECT_EQ(clues[3].number, 60);
  EXPECT_NE(clues[3].name, clues[1].name);
  EXPECT_EQ(command.inputs.at(1).path, "more.ini");
}

TEST_F(Inspecting, SecretsAreLeftOutOrRounded) {
  put("/a.yaml", "db: {password: 1234, apiKey: 77, user: 4111111111111111}\nmax_token_length: 60_000\n");
  environment = "DOOR_PIN=1234\0SSH_AGENT_PID=77\0NAME=x\0EPOCHS=5\0"s;
  EXPECT_THAT(numbersIn("train a.yaml"),
              ElementsAre(Pair("db.user", 4.111e15), Pair("max_token_length", 60'000)));
  EXPECT_THAT(numbersIn("train", Clue::Sort::Variable), ElementsAre(Pair("$EPOCHS", 5)));
}

TEST_F(Inspecting, AVariableThatIsMentionedIsASetting) {
  put("/run.sh", "sleep $EPOCHS");
  environment = "EPOCHS=5\0EPOCH=6\0N=7\0"s;
  EXPECT_THAT(numbersIn("sh run.sh ${N}"), ElementsAre(Pair("$EPOCHS", 5), Pair("$N", 7)));
}

TEST_F(Inspecting, FoldersPatternsAndVariablesHaveSizes) {
  put("/data/a.fq", std::string(100, 'x'));
  put("/data/deep/b.fq", std::string(20, 'x'));
  put("/data/c.txt", "123");
  ASSERT_EQ(::symlink("..", (root + "/data/deep/loop").c_str()), 0);
  environment = "DATA=" + root + "/data\0HOME="s + root + '\0';
  EXPECT_EQ(bytesIn("tool data"), 123);
  EXPECT_EQ(bytesIn("cd data && tool deep/ c.txt"), 23);
  EXPECT_EQ(bytesIn("tool data/*.fq"), 100);
  EXPECT_EQ(bytesIn("tool ${DATA}/a.fq ~/data/c.txt"), 103);
  EXPECT_EQ(bytesIn("tool --out data ."), 0);
}

TEST_F(Inspecting, ALargeFolderIsSampled) {
  put("/seed", std::string(10, 'x'));
  for (int folder = 0; folder < 60; ++folder) {
    makeFolders(fmt::format("{}/data/{}", root, folder));
    for (int file = 0; file < 200; ++file)
      ASSERT_EQ(::link((root + "/seed").c_str(), fmt::format("{}/data/{}/{}", root, folder, file).c_str()),
                0);
  }
  EXPECT_NEAR(bytesIn("tool data"), 120'000, 1000);
}

TEST_F(Inspecting, WithNoTimeToReadFilesStillHaveSizes) {
  put("/a.yaml", "epochs: 4");
  put("/data/a", "123");
  const Inspection inspection =
      inspect("train a.yaml data", {.reading = Seconds{-1}, .looking = Seconds{100}});
  EXPECT_TRUE(inspection.cutShort);
  EXPECT_THAT(inspection.shared, IsEmpty());
  ASSERT_EQ(command.inputs.size(), 1);
  EXPECT_EQ(command.inputs[0].size.value, 9);
}

TEST_F(Inspecting, AScriptIsKnownByItsPlaceAndItsContent) {
  put("/a/train.py", "one");
  put("/b/train.py", "one");
  put("/c/train.py", "two");
  const auto script = [&](const std::string& text) { return inspect(text).sharedClues().at(0); };
  environment = "PATH=/nowhere:" + root + "/a\0"s;
  for (const std::string same : {"cd a && python -m train", "uv run a/../a/train.py", "train.py"})
    EXPECT_EQ(script(same), script("python a/train.py")) << same;
  EXPECT_NE(script("python b/train.py").name, script("python a/train.py").name);
  EXPECT_EQ(script("python b/train.py").value, script("python a/train.py").value);
  EXPECT_NE(script("python c/train.py").value, script("python a/train.py").value);
}

TEST_F(Inspecting, WhatAllCommandsHaveIsKeptOnce) {
  put("/train.py", "code");
  put("/a.yaml", "epochs: 1\nsame: 5");
  put("/b.yaml", "epochs: 2\nsame: 5");
  std::vector<Command> commands(5000);
  std::vector<Command*> pointers(commands.size());
  for (std::size_t job = 0; job < commands.size(); ++job) {
    commands[job].text = fmt::format("./train.py {} {}", job < 4999 ? "a.yaml" : "b.yaml", job);
    pointers[job] = &commands[job];
  }
  const Inspection inspection = inspectCommands(pointers, {.folder = root}, {Seconds{100}, Seconds{100}});
  ASSERT_EQ(inspection.shared.size(), 2);
  EXPECT_EQ(inspection.shared[1].name, "same");
  EXPECT_EQ(inspection.shared[0].clue.sort, Clue::Sort::Script);
  for (const Command& each : commands) {
    ASSERT_EQ(each.clues.size(), 2);
    ASSERT_EQ(each.clues[1].number, &each == &commands.back() ? 2 : 1);
  }
}

}  // namespace
}  // namespace evenkeel::test
