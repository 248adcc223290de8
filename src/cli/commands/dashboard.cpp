#include "base/system/subprocess.h"
#include "cli/subcommands.h"
#include "client/grammar/extra_commands.h"
#include "client/session/client.h"

namespace evenkeel {

Subcommand dashboardCommand() {
  return dashboardSubcommand([](const Arguments& arguments) -> int {
    // Only this program can start the coordinator.
    Client().records();
    becomeHelper("evenkeel-dashboard", "evenkeel-dashboard", arguments.asTyped());
  });
}

}  // namespace evenkeel
