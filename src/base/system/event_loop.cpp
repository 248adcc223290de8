#include "base/system/event_loop.h"

// With a timerfd, Asio sets a timer that is already due to an absolute time. Under libfaketime that never
// comes.
#include <asio/detail/config.hpp>
#undef ASIO_HAS_TIMERFD

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>
#include <thread>
#include <utility>

namespace evenkeel {
namespace {

class AsioAlarm : public Loop::Alarm {
 public:
  AsioAlarm(asio::io_context& context, Loop::Action action) : timer_(context), action_(std::move(action)) {}

  void ringIn(Seconds delay) override {
    timer_.expires_after(std::chrono::duration_cast<std::chrono::nanoseconds>(delay));
    // A wait that has already ended cannot be cancelled, so each knows whether it is still the latest.
    setting_ = std::make_shared<bool>();
    timer_.async_wait([this, setting = std::weak_ptr(setting_)](std::error_code) {
      if (!setting.expired()) action_();
    });
  }

 private:
  asio::steady_timer timer_;
  Loop::Action action_;
  std::shared_ptr<bool> setting_;
};

}  // namespace

struct EventLoop::State {
  asio::io_context context{ASIO_CONCURRENCY_HINT_1};
  asio::signal_set signals{context};
  asio::executor_work_guard<asio::io_context::executor_type> untilStopped{context.get_executor()};
};

EventLoop::EventLoop() : state_(std::make_shared<State>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() { state_->context.run(); }
void EventLoop::stop() { state_->context.stop(); }
void EventLoop::post(Action action) { asio::post(state_->context, std::move(action)); }

void EventLoop::onSignals(const std::vector<int>& signals, Action action) {
  for (const int signal : signals) state_->signals.add(signal);
  state_->signals.async_wait([this, action = std::move(action)](std::error_code failure, int /*signal*/) {
    if (failure) return;
    onSignals({}, action);
    action();
  });
}

struct EventLoop::Watch::State : std::enable_shared_from_this<State> {
  State(asio::io_context& context, int number, Action action)
      : descriptor(context, number), whenReadable(std::move(action)) {}

  void awaitReadable() {
    descriptor.async_wait(asio::posix::descriptor_base::wait_read,
                          [self = shared_from_this()](std::error_code) {
                            if (self->descriptor.is_open()) self->whenReadable();
                            if (self->descriptor.is_open()) self->awaitReadable();
                          });
  }

  asio::posix::stream_descriptor descriptor;
  Action whenReadable;
};

EventLoop::Watch::Watch(EventLoop& loop, int descriptor, Action whenReadable)
    : state_(std::make_shared<State>(loop.state_->context, descriptor, std::move(whenReadable))) {
  state_->awaitReadable();
}

EventLoop::Watch::~Watch() { state_->descriptor.release(); }

void EventLoop::Watch::onceWritable(Action action) {
  state_->descriptor.async_wait(asio::posix::descriptor_base::wait_write,
                                [state = state_, action = std::move(action)](std::error_code) {
                                  if (state->descriptor.is_open()) action();
                                });
}

std::unique_ptr<Loop::Alarm> EventLoop::makeAlarm(Action action) {
  return std::make_unique<AsioAlarm>(state_->context, std::move(action));
}

/// A thread each, so that one which hangs on a file server holds up no other.
void EventLoop::inBackground(Action work, std::function<void(const Failure&)> done) {
  const auto task = [state = state_, work = std::move(work), done = std::move(done)] {
    Failure failure;
    try {
      work();
    } catch (const std::exception& thrown) {
      failure = thrown.what();
    }
    asio::post(state->context, [done, failure] { done(failure); });
  };
  try {
    std::thread(task).detach();
  } catch (const std::system_error&) {
    // The user is at the limit on processes.
    task();
  }
}

}  // namespace evenkeel
