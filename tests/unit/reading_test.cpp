#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cmath>

#include "learn/reading/command_shape.h"
#include "learn/reading/named_paths.h"
#include "learn/reading/shell_script.h"

namespace evenkeel {
namespace {

using testing::ElementsAre;
using Words = std::vector<std::string>;

std::string programOf(const std::string& command) { return readingOf({command}).program; }

std::vector<Words> wordsOf(std::string_view script) {
  std::vector<Words> commands;
  for (const SimpleCommand& command : simpleCommandsOf(script)) commands.push_back(command.words);
  return commands;
}

Words pathsIn(std::string_view command) {
  Words paths;
  for (const NamedPath& named : namedPaths(invocationsOf(command))) paths.push_back(named.path);
  return paths;
}

TEST(ShellScript, IsSplitAsAReaderWould) {
  EXPECT_THAT(wordsOf("# it's a note\na 'b c' \\\n  d#e >out 2>&1 <in | f; if g; then h; fi"),
              ElementsAre(Words{"a", "b c", "d#e", "in"}, Words{"f"}, Words{"g"}, Words{"h"}));
  EXPECT_THAT(wordsOf("X=$(a \"$(b)\") c `d` $((1 + (2)))"),
              ElementsAre(Words{"b"}, Words{"a", "$"}, Words{"d"}, Words{"X=$", "c", "$", "$"}));
  EXPECT_THAT(wordsOf("a <<END | b\nit's text\nEND\nc\r\n"),
              ElementsAre(Words{"a", "it's text\n"}, Words{"b"}, Words{"c"}));
}

TEST(Program, IsFoundBehindAnyLauncher) {
  for (const std::string launcher : {"",
                                     "python3.11 -u -X dev ",
                                     "conda run --no-capture-output -n lab python ",
                                     "uv run --with numpy ",
                                     "pixi run -e gpu python ",
                                     "docker run --rm --gpus all -v /a:/b -e X=1 lab:1.2 python ",
                                     "docker run --some-new-flag -it image ",
                                     "apptainer exec --nv -B /data lab.sif ./",
                                     "singularity exec lab.sif python ",
                                     "accelerate launch --num_processes 2 --multi_gpu ",
                                     "torchrun --standalone --nproc_per_node=4 ",
                                     "source env/bin/activate && python ",
                                     ". /opt/conda.sh; conda activate lab; python ",
                                     "module load cuda; srun -n1 ",
                                     "mpirun -np 8 --bind-to core python ",
                                     "X=1 env -u Y nice -n 5 timeout -s KILL 10m taskset -c 0-3 ./",
                                     "/usr/bin/time -f %e ./",
                                     "$PYTHON ",
                                     "unheard-of --flag value python -u ",
                                     "unheard-of run -e x "}) {
    EXPECT_EQ(programOf(launcher + "train.py --epochs 3"), "train.py") << launcher;
    EXPECT_EQ(programOf("bash -lc '" + launcher + "train.py --epochs 3 2>&1 | tee log'"), "train.py")
        << launcher;
  }
  EXPECT_EQ(programOf("python -m lab.train --epochs 3"), "lab.train");
  EXPECT_EQ(programOf("java -Xmx4g -cp lib -jar tool.jar"), "tool.jar");
  EXPECT_EQ(programOf("docker run --rm lab/tool --size 3"), "tool");
  EXPECT_EQ(programOf("conda run -n lab bash -c 'cd x && tool'"), "tool");
  EXPECT_EQ(programOf("conda install numpy"), "conda install");
  EXPECT_EQ(programOf("pylint train.py"), "pylint");
}

TEST(Program, OfAScriptIsWhatDoesTheWork) {
  EXPECT_EQ(
      programOf("mkdir -p tmp\n[ ! -f a ] && ln -s b a\nexport X=1\nsamtools \\\n  sort -@ 2 a | gzip > c"),
      "samtools sort");
  EXPECT_EQ(programOf("bwa mem ref a.fq | samtools view -b"), "bwa mem, samtools view");
  EXPECT_EQ(programOf("picard -Xmx6g MarkDuplicates --INPUT a"), "picard MarkDuplicates");
  EXPECT_EQ(programOf("cd x; sleep 3; echo $((1 + 2))"), "sleep");
  EXPECT_EQ(programOf("true"), "true");
}

TEST(NamedPaths, AreInputsWhereverTheyStand) {
  EXPECT_THAT(pathsIn("tool I=a.bam --in=b --list c.fq,d.fq < e"),
              ElementsAre("a.bam", "b", "c.fq,d.fq", "c.fq", "d.fq", "e"));
  EXPECT_THAT(pathsIn("cd x && cd y && tool a /b ."), ElementsAre("x/y/a", "/b", "x/y/."));
  EXPECT_THAT(pathsIn("apptainer exec lab.sif python t.py -o a --output-dir=b . c > d"), ElementsAre("c"));
  EXPECT_THAT(pathsIn("tool a.fa; gzip *.fa *.fq"), ElementsAre("a.fa", "*.fq"));
}

TEST(Shape, CountsEveryInputOnce) {
  Command command{"merge"};
  for (int file = 0; file < 500; ++file) {
    command.inputs.push_back({"part" + std::to_string(file), {1'000'000}});
    command.text += " " + command.inputs.back().path + " part0";
  }
  const CommandShape shape = shapeOf(command, 1);
  ASSERT_EQ(shape.magnitudes.at(0).sort, CommandShape::Magnitude::Sort::AllInputs);
  EXPECT_NEAR(std::exp(shape.magnitudes[0].logValue), 5e8, 1e5);
  EXPECT_LT(shape.labels.size(), 8);
}

TEST(Shape, OfAnyTextIsBounded) {
  const auto pieces = rc::gen::element<std::string>("a", " ", "\n", "'", "\"", "`", "$(", ")", "((", "<<E",
                                                    "E", "\\", "|", "<", ">", "#", "-c ", "bash ", "python ",
                                                    "docker run ", "cd ", "x.py ", "-n ", "=", "7", "*");
  EXPECT_TRUE(rc::check([&] {
    std::string text;
    for (const std::string& piece : *rc::gen::container<Words>(pieces)) text += piece;
    RC_ASSERT(shapeOf({text, {{"a", {5}}}}, 1).labels.size() < 256U);
  }));
  for (const std::string piece : {"$(", "bash -c \"", "--flag", "a 1 ", "env ", "cd x;", "a <<E "}) {
    std::string text;
    for (int copy = 0; copy < 20'000; ++copy)
      text += piece + (piece == "--flag" ? std::string(copy % 200, 'x') + " " : "");
    EXPECT_LT(shapeOf({text}, 1).labels.size(), 256) << piece;
  }
}

}  // namespace
}  // namespace evenkeel
