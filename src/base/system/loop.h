#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/system/clock.h"

namespace evenkeel {

/// Runs a service's actions one at a time.
class Loop {
 public:
  using Action = std::function<void()>;
  /// The message of what the work threw, if it did.
  using Failure = std::optional<std::string>;

  class Alarm {
   public:
    virtual ~Alarm() = default;
    /// Replaces any earlier setting.
    virtual void ringIn(Seconds delay) = 0;
  };

  virtual ~Loop() = default;

  [[nodiscard]] virtual const Clock& clock() const = 0;
  /// Runs the action after the events that are already waiting.
  virtual void post(Action action) = 0;
  virtual std::unique_ptr<Alarm> makeAlarm(Action action) = 0;
  /// `work` runs beside the loop, and may outlive it, so it must own all that it touches.
  virtual void inBackground(Action work, std::function<void(const Failure&)> done) = 0;

  /// Calls `step` until it returns false, with other events in between.
  void inSlices(std::function<bool()> step);
};

class Timer {
 public:
  Timer(Loop& loop, Loop::Action action);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  /// Makes sure that it fires within `delay`; an earlier setting stands.
  void fireWithin(Seconds delay);

 private:
  const Clock& clock_;
  Seconds due_ = kForever;
  std::unique_ptr<Loop::Alarm> alarm_;
};

}  // namespace evenkeel
