#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/system/loop.h"

namespace evenkeel {

/// Asio, behind a header that is cheap to compile. Everything runs on the thread that calls run().
class EventLoop : public Loop {
 public:
  EventLoop();
  ~EventLoop() override;

  [[nodiscard]] const Clock& clock() const override { return systemClock(); }
  /// Any thread may call it.
  void post(Action action) override;
  std::unique_ptr<Alarm> makeAlarm(Action action) override;
  void inBackground(Action work, std::function<void(const Failure&)> done) override;

  void run();
  void stop();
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

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace evenkeel
