#pragma once

#include <optional>
#include <string>

#include "base/system/files.h"
#include "protocol/messages/messages.h"

namespace evenkeel {

/// Length-prefixed messages over a stream socket, which may or may not block.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  void queue(const message::Any& message);
  /// Writes what it can. Returns false once the other side is gone.
  bool flush();
  bool send(const message::Any& message) {
    queue(message);
    return flush();
  }
  [[nodiscard]] bool flushed() const { return sent_ == outgoing_.size(); }

  /// Reads once. Returns false at the end of the stream.
  bool fill();
  /// The next whole message that has been read. Throws an Error if it is not understood.
  std::optional<message::Any> next();
  /// On a blocking socket: waits for a message, or for the end of the stream.
  std::optional<message::Any> receive();

  [[nodiscard]] int descriptor() const { return socket_.get(); }

 private:
  Descriptor socket_;
  std::string incoming_;
  std::size_t taken_ = 0;
  std::string outgoing_;
  std::size_t sent_ = 0;
};

}  // namespace evenkeel
