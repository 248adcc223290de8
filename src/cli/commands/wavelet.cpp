#include "base/system/subprocess.h"
#include "cli/subcommands.h"
#include "client/grammar/extra_commands.h"

namespace evenkeel {
namespace {

int wavelet(const Arguments& arguments) {
  becomeHelper("evenkeel-wavelet", "evenkeel-opencl", arguments.asTyped());
}

}  // namespace

Subcommand waveletCommand() { return waveletSubcommand(wavelet); }

}  // namespace evenkeel
