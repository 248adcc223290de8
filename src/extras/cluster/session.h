#pragma once

#include <functional>
#include <optional>

#include "base/system/event_loop.h"
#include "base/system/files.h"

namespace evenkeel::relay {

/// One NATS message of a session. NATS loses messages when it restarts, and the numbers show that.
struct Frame {
  static std::optional<Frame> parse(std::string_view bytes);
  [[nodiscard]] std::string bytes() const;

  std::uint64_t session = 0;
  std::uint64_t number = 0;
  std::string_view content;  ///< Empty to end the session.
};

/// Carries a local socket's bytes both ways. At any gap it ends, and the agent and the coordinator
/// then reconcile as after any other disconnection.
class Session {
 public:
  /// `ended` may destroy it.
  Session(EventLoop& loop, std::uint64_t id, Descriptor socket, std::function<void(std::string_view)> publish,
          std::function<void()> ended);

  void receive(const Frame& frame);

 private:
  void forward();
  void end();

  std::uint64_t id_;
  Descriptor socket_;
  std::function<void(std::string_view)> publish_;
  std::function<void()> ended_;
  std::uint64_t sent_ = 0;
  std::uint64_t received_ = 0;
  EventLoop::Watch watch_;
};

}  // namespace evenkeel::relay
