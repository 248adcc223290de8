#include "server/notifier.h"

#include <fmt/format.h>

#include "base/domain/environment.h"

namespace evenkeel {

std::optional<std::string> notifyOfEnd(const Context& context, Journal& journal, BatchId id) {
  std::optional<std::string> fault;
  try {
    BatchRecord batch = journal.store().batch(id);
    if (!batch.owesNotifying || !batch.ended) return std::nullopt;
    LaunchContext& launch = batch.spec.launch;
    launch.environment =
        withChanges(launch.environment, {{"EVENKEEL_BATCH", std::to_string(id.value)},
                                         {"EVENKEEL_EXIT_STATUS", std::to_string(batch.exitStatus())}});
    // After a crash, the file shows that it has run for this ending.
    const std::string output = fmt::format("{}/notify-{:.6f}.log", context.home.outputFolder(id),
                                           batch.ended->time_since_epoch().count());
    context.host.startOnce(batch.spec.notify, launch, output);
  } catch (const Error& failure) {
    fault = fmt::format("--notify: {}", failure.what());
  }
  journal.add([id](Store& store) { store.noteNotified(id); });
  return fault;
}

}  // namespace evenkeel
