#pragma once

#include <optional>
#include <string>

#include "base/domain/units.h"
#include "base/system/files.h"
#include "protocol/messages/wire.h"

namespace evenkeel {

/// Length-prefixed frames over a stream socket, which may or may not block.
class Frames {
 public:
  explicit Frames(Descriptor socket) : socket_(std::move(socket)) {}

  void queueFrame(std::string_view bytes);
  /// Writes what it can. Returns false once the other side is gone.
  bool flush();
  [[nodiscard]] bool flushed() const { return sent_ == outgoing_.size(); }

  /// Reads once. Returns false at the end of the stream.
  bool fill();
  /// The next whole frame that has been read, valid until fill(). Throws an Error if it is too long.
  std::optional<std::string_view> nextFrame();
  /// Returns whether there is something to read.
  [[nodiscard]] bool await(std::optional<Seconds> patience = std::nullopt) const;

  [[nodiscard]] int descriptor() const { return socket_.get(); }

 private:
  Descriptor socket_;
  std::string incoming_;
  std::size_t taken_ = 0;
  std::string outgoing_;
  std::size_t sent_ = 0;
};

/// Receives messages of one set, and sends those of another.
template <class In, class Out>
class Channel : public Frames {
 public:
  using Frames::Frames;

  bool send(const Out& message) {
    queueFrame(message::encode(message));
    return flush();
  }

  /// The next whole message that has been read. Throws an Error if it is not understood.
  std::optional<In> next() {
    const auto frame = nextFrame();
    return frame ? std::optional(message::decode<In>(*frame)) : std::nullopt;
  }

  /// Waits for a message, or for the end of the stream.
  std::optional<In> receive() {
    for (;;) {
      if (auto message = next()) return message;
      // A recv that blocks is also woken, for nothing, when the other side reads.
      if (await() && !fill()) return std::nullopt;
    }
  }
};

}  // namespace evenkeel
