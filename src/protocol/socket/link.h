#pragma once

#include <functional>
#include <memory>

#include "base/system/event_loop.h"
#include "protocol/socket/channel.h"

namespace evenkeel {

/// A channel driven by an event loop. Its callbacks may destroy it.
class Link {
 public:
  Link(EventLoop& loop, Descriptor socket, std::function<void(message::Any)> onMessage,
       std::function<void()> onClosed);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() { *alive_ = false; }

  /// Holds the message until the next send().
  void queue(const message::Any& message) { channel_.queue(message); }
  void send(const message::Any& message);
  void flush();

 private:
  void read();

  Channel channel_;
  std::function<void(message::Any)> onMessage_;
  std::function<void()> onClosed_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
  bool awaitingRoom_ = false;
  EventLoop::Watch watch_;
};

}  // namespace evenkeel
