#include "cli/client.h"
#include "cli/subcommands.h"
#include "system/subprocess.h"

namespace evenkeel {

Subcommand dashboardCommand() {
  return {
      "dashboard",
      "[--port N]",
      "Serve a live, read-only page of devices, plans and jobs, and metrics for Prometheus.\n"
      "It listens on 127.0.0.1 and prints its address with the token that it needs. The token is kept in\n"
      "the home, as dashboard-token; Prometheus sends it as a bearer token to /metrics.",
      "evenkeel dashboard --port 9000",
      {{"port", "N", "default 7420; 0 for any free one"}},
      [](const Arguments& arguments) -> int {
        // Only this program can start the coordinator.
        Client().records();
        becomeHelper("evenkeel-dashboard", "evenkeel-dashboard", arguments.asTyped());
      }};
}

}  // namespace evenkeel
