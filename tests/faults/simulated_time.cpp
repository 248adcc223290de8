#include "simulated_time.h"

#include "base/domain/error.h"

namespace evenkeel::faults {
namespace {

class SimulatedAlarm : public Loop::Alarm {
 public:
  SimulatedAlarm(Process& process, Loop::Action action) : process_(process), action_(std::move(action)) {}

  /// A little late, as real ones are. Otherwise rounding could keep a deadline from ever being reached.
  void ringIn(Seconds delay) override {
    setting_ = std::make_shared<bool>();
    process_.after(delay + Seconds{1e-5}, [this, setting = std::weak_ptr(setting_)] {
      if (!setting.expired()) action_();
    });
  }

 private:
  Process& process_;
  Loop::Action action_;
  std::shared_ptr<bool> setting_;
};

}  // namespace

bool Timeline::step() {
  if (events_.empty()) return false;
  const auto event = events_.extract(events_.begin());
  now_ = event.key();
  event.mapped()();
  return true;
}

void Timeline::runFor(Seconds time) {
  const Seconds end = now_ + time;
  while (!events_.empty() && events_.begin()->first <= end) step();
  now_ = end;
}

void SimulatedClock::reboot() {
  booted_ = timeline_.now();
  ++boots_;
}

std::unique_ptr<Loop::Alarm> Process::makeAlarm(Action action) {
  return std::make_unique<SimulatedAlarm>(*this, std::move(action));
}

void Process::inBackground(Action work, std::function<void(const Failure&)> done) {
  const auto delay = [this] { return timeline_.chance.upTo(timeline_.chance.oneIn(20) ? 0.5 : 0.01); };
  after(delay(), [this, delay, work = std::move(work), done = std::move(done)] {
    Failure failure;
    try {
      work();
    } catch (const Error& thrown) {
      failure = thrown.what();
    }
    after(delay(), [done, failure] { done(failure); });
  });
}

void Process::after(Seconds delay, Action action) {
  timeline_.after(delay, [self = shared_from_this(), action = std::move(action)]() mutable {
    self->frozen_ && self->alive_ ? self->overdue_.push_back(std::move(action)) : self->run(action);
  });
}

void Process::run(const Action& action) {
  if (!alive_) return;
  timeline_.running = this;
  try {
    action();
  } catch (const Error&) {
    if (alive_) throw;
  }
  timeline_.running = nullptr;
  if (alive_) afterEachAction();
}

void Process::freeze(Seconds time) {
  if (std::exchange(frozen_, true)) return;
  timeline_.after(time, [self = shared_from_this()] {
    self->frozen_ = false;
    for (const Action& action : std::exchange(self->overdue_, {})) self->run(action);
  });
}

}  // namespace evenkeel::faults
