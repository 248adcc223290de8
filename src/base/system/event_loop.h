#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/domain/units.h"

namespace evenkeel {

/// Asio, behind a header that is cheap to compile. Everything runs on the thread that calls run().
class EventLoop {
 public:
  using Action = std::function<void()>;

  EventLoop();
  ~EventLoop();

  void run();
  void stop();
  /// Runs the action after the events that are already waiting.
  void post(Action action);
  void onSignals(const std::vector<int>& signals, Action action);

  /// Calls back until it is destroyed, which a callback may do. It does not own the descriptor.
  class Watch {
   public:
    Watch(EventLoop& loop, int descriptor, Action whenReadable);
    ~Watch();
    void onceWritable(Action action);

   private:
    struct State;
    std::shared_ptr<State> state_;
  };

  class Timer {
   public:
    Timer(EventLoop& loop, Action action);
    ~Timer();
    /// Makes sure that it fires within `delay`; an earlier setting stands.
    void fireWithin(Seconds delay);
    void cancel();

   private:
    struct State;
    std::shared_ptr<State> state_;
  };

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace evenkeel
