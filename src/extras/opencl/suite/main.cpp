// evenkeel-suite: the 20 programs of Rahmani et al., as an ordinary OpenCL program.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/domain/error.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "base/system/files.h"
#include "run.h"

namespace evenkeel::suite {
namespace {

void runSuite(std::vector<std::string> words) {
  std::vector<Program> programs = algebraPrograms();
  for (const Program& program : stencilPrograms()) programs.push_back(program);
  if (words == std::vector<std::string>{"--list"}) {
    for (const Program& program : programs)
      fmt::print("{} {} {}\n", program.name, program.smallest, program.largest);
    return;
  }
  const bool verifies = std::erase(words, "--verify") > 0;
  if (words.size() != 2)
    throw Error("usage: evenkeel-suite PROGRAM SIZE [--verify], or evenkeel-suite --list");
  const auto program =
      std::find_if(programs.begin(), programs.end(), [&](const Program& p) { return words[0] == p.name; });
  if (program == programs.end())
    throw Error(fmt::format("no program is named '{}'; see --list", printable(words[0], 40)));
  // Far beyond the largest size, indices would leave the kernels' int.
  const int size = parseInteger(words[1], "the size", 3, static_cast<int>(3 * program->largest));

  Run run(readFile(std::filesystem::read_symlink("/proc/self/exe").replace_filename("kernels") /
                   (words[0] + ".cl")),
          size, verifies);
  program->run(run);
  fmt::print("{} {} checksum {:.6e}{}\n", program->name, size, run.checksum, verifies ? " verified" : "");
}

}  // namespace
}  // namespace evenkeel::suite

int main(int count, char** words) {
  try {
    evenkeel::suite::runSuite({words + 1, words + count});
    return 0;
  } catch (const std::exception& failure) {
    static_cast<void>(std::fprintf(stderr, "evenkeel-suite: %s\n", failure.what()));
    return 1;
  }
}
