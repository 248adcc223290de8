#pragma once

#include "server/recorder.h"

namespace evenkeel {

/// Watches the `run` commands that feed a batch or are stopped, by the lock that each holds. Unlike a
/// connection, that outlasts a restart of the coordinator. When one dies, its batch is sealed and goes on.
class Tethers {
 public:
  Tethers(const Context& context, Scheduler& scheduler, Journal& journal, Recorder& recorder)
      : context_(context),
        scheduler_(scheduler),
        journal_(journal),
        recorder_(recorder),
        timer_(context.loop, [this] { look(); }) {}

  /// If its controls depend on its run.
  void watch(BatchId batch);

 private:
  void look();

  const Context& context_;
  Scheduler& scheduler_;
  Journal& journal_;
  Recorder& recorder_;
  std::map<BatchId, std::string> locks_;
  Timer timer_;
};

}  // namespace evenkeel
