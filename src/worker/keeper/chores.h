#pragma once

#include "base/domain/error.h"
#include "worker/keeper/attempt_loop.h"

namespace evenkeel {

/// Nothing is wrong with the job or its files, so the work can be tried again.
class HelperKilled : public Error {
 public:
  HelperKilled() : Error("its helper was killed") {}
};

/// Does a keeper's long work in a helper process, so that orders and the lease are heeded meanwhile. Each
/// throws the kind of Error that the work threw, or HelperKilled, as it also does if the attempt is stopped.
class Chores {
 public:
  Chores(const message::Launch& launch, AttemptLoop& loop, ProcessGroup& processes)
      : launch_(launch), loop_(loop), processes_(processes) {}

  /// Returns what it printed.
  std::string run(const std::function<void()>& work);
  std::string runRelay(const char* action, const std::vector<std::string>& words = {});

 private:
  const message::Launch& launch_;
  AttemptLoop& loop_;
  ProcessGroup& processes_;
};

}  // namespace evenkeel
