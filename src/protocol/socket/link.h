#pragma once

#include <functional>
#include <memory>

#include "base/system/event_loop.h"
#include "protocol/socket/channel.h"

namespace evenkeel {

/// Frames driven by an event loop. Its callbacks may destroy it.
class Link {
 public:
  /// Decodes a frame, or throws an Error, and returns what is then to be done.
  using Reader = std::function<Loop::Action(std::string_view)>;
  /// The cause is empty unless a frame was not understood.
  using Closer = std::function<void(const std::string& cause)>;

  template <class Set>
  static Reader reading(std::function<void(Set)> hear) {
    return [hear = std::move(hear)](std::string_view bytes) {
      return [hear, message = message::decode<Set>(bytes)]() mutable { hear(std::move(message)); };
    };
  }

  Link(EventLoop& loop, Descriptor socket, Reader reader, Closer onClosed);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() { *alive_ = false; }

  /// Holds the message until the next flush().
  template <class Set>
  void queue(const Set& message) {
    frames_.queueFrame(message::encode(message));
  }
  template <class Set>
  void send(const Set& message) {
    queue(message);
    flush();
  }
  void flush();

 private:
  void read();

  Frames frames_;
  Reader reader_;
  Closer onClosed_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
  bool awaitingRoom_ = false;
  EventLoop::Watch watch_;
};

}  // namespace evenkeel
