#include "base/system/event_loop.h"

#include <algorithm>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>
#include <utility>

namespace evenkeel {

struct EventLoop::State {
  asio::io_context context{ASIO_CONCURRENCY_HINT_1};
  asio::signal_set signals{context};
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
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

struct EventLoop::Timer::State {
  asio::steady_timer timer;
  Action action;
  bool set = false;
  std::uint64_t setting = 0;
};

EventLoop::Timer::Timer(EventLoop& loop, Action action)
    : state_(std::make_shared<State>(State{asio::steady_timer(loop.state_->context), std::move(action)})) {}

EventLoop::Timer::~Timer() { cancel(); }

void EventLoop::Timer::cancel() {
  state_->set = false;
  ++state_->setting;
}

void EventLoop::Timer::fireWithin(Seconds delay) {
  constexpr Seconds kLongest{86400};
  const auto due = std::chrono::steady_clock::now() + std::chrono::duration_cast<std::chrono::nanoseconds>(
                                                          std::clamp(delay, Seconds{0}, kLongest));
  if (state_->set && state_->timer.expiry() <= due) return;
  state_->set = true;
  state_->timer.expires_at(due);
  state_->timer.async_wait([state = state_, setting = ++state_->setting](std::error_code) {
    if (state->setting != setting) return;
    state->set = false;
    state->action();
  });
}

}  // namespace evenkeel
