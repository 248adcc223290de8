#include "base/system/subprocess.h"
#include "cli/subcommands.h"

namespace evenkeel {

int runCompiler(std::vector<std::string> words) {
  becomeHelper("evenkeel-cc", "evenkeel-cc", std::move(words));
}

Subcommand ccCommand() {
  return {
      "cc",
      "[COMPILER_OPTION...] FILE... -o PROGRAM",
      "Compile C or C++ into a program that can be moved between x86-64, AArch64 and RISC-V.\n"
      "It takes a compiler's usual options, so it serves as CC or CXX in a Makefile. The program has 32-bit\n"
      "longs and pointers, and no threads, other processes, sockets, setjmp or exceptions.",
      "evenkeel cc -O2 sim.c -o sim -lm",
      {},
      [](const Arguments& arguments) { return runCompiler(arguments.asTyped()); }};
}

}  // namespace evenkeel
