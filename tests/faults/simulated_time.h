#pragma once

#include <deque>
#include <map>

#include "base/system/loop.h"
#include "chance.h"

namespace evenkeel::faults {

class Process;

/// The one queue of events of all the machines.
class Timeline {
 public:
  explicit Timeline(std::uint64_t seed) : chance(seed) {}

  void after(Seconds delay, Loop::Action action) { events_.emplace(now_ + delay, std::move(action)); }
  /// Returns false if no event is left.
  bool step();
  void runFor(Seconds time);
  void clear() { events_.clear(); }
  [[nodiscard]] Seconds now() const { return now_; }

  Chance chance;
  Process* running = nullptr;

 private:
  Seconds now_{};
  std::multimap<Seconds, Loop::Action> events_;
};

class SimulatedClock : public Clock {
 public:
  explicit SimulatedClock(const Timeline& timeline) : timeline_(timeline) {}

  [[nodiscard]] Seconds awake() const override { return sinceBoot(); }
  [[nodiscard]] Seconds sinceBoot() const override { return timeline_.now() - booted_ + Seconds{30}; }
  [[nodiscard]] Instant date() const override { return Instant{timeline_.now() + offset_}; }
  [[nodiscard]] std::string boot() const override { return std::to_string(boots_); }

  void step(Seconds by) { offset_ += by; }
  void reboot();

 private:
  const Timeline& timeline_;
  Seconds offset_{1.8e9};
  Seconds booted_{};
  int boots_ = 0;
};

/// A loop that can be frozen or killed. Make it with std::make_shared().
class Process : public Loop, public std::enable_shared_from_this<Process> {
 public:
  Process(Timeline& timeline, const Clock& clock) : timeline_(timeline), clock_(clock) {}

  [[nodiscard]] const Clock& clock() const override { return clock_; }
  void post(Action action) override { after({}, std::move(action)); }
  std::unique_ptr<Alarm> makeAlarm(Action action) override;
  void inBackground(Action work, std::function<void(const Failure&)> done) override;

  void after(Seconds delay, Action action);
  void freeze(Seconds time);
  /// If it is in the middle of an action, the rest of that has no effect outside it.
  void kill() {
    alive_ = false;
    overdue_.clear();
  }
  [[nodiscard]] bool alive() const { return alive_; }

  Action afterEachAction = [] {};

 private:
  void run(const Action& action);

  Timeline& timeline_;
  const Clock& clock_;
  bool alive_ = true;
  bool frozen_ = false;
  std::deque<Action> overdue_;
};

}  // namespace evenkeel::faults
