#include "cli/shell_scripts.h"
#include "cli/subcommands.h"
#include "client/session/console.h"

namespace evenkeel {
namespace {

int shell(const Arguments& arguments) {
  arguments.expectWords(1, 1);
  return print(arguments.action("bash zsh") == "bash" ? kBashFunctions : kZshFunctions);
}

}  // namespace

Subcommand shellCommand() {
  return {"shell",
          "bash|zsh",
          "Print the definition of env_evenkeel, for that shell to evaluate.\n"
          "It is 'evenkeel run' with the shell's functions, aliases and unexported variables.",
          "eval \"$(evenkeel shell bash)\"; work() { wc -l \"$1\"; }; env_evenkeel work ::: *.log",
          {},
          shell};
}

}  // namespace evenkeel
