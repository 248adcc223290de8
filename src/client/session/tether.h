#pragma once

#include <csignal>
#include <functional>
#include <memory>
#include <thread>

#include "base/domain/ids.h"

namespace evenkeel {

/// Starts a thread that takes none of the signals which are meant to interrupt the main one.
std::thread startQuietThread(std::function<void()> work);

/// The lock by which the coordinator knows that a `run` still lives, for as long as its batch depends on
/// that.
class Tether {
 public:
  /// From here on, Ctrl-Z waits for pauseWhileStopped().
  explicit Tether(std::string path);
  Tether(const Tether&) = delete;
  Tether& operator=(const Tether&) = delete;
  ~Tether();

  void hold();
  /// Ctrl-Z then suspends the batch's jobs along with this process, and `fg` lets both go on.
  void pauseWhileStopped(BatchId batch);

 private:
  struct Lock;

  std::shared_ptr<Lock> lock_;
};

}  // namespace evenkeel
