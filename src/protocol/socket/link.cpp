#include "protocol/socket/link.h"

#include "base/domain/error.h"

namespace evenkeel {

Link::Link(EventLoop& loop, Descriptor socket, std::function<void(message::Any)> onMessage,
           std::function<void()> onClosed)
    : channel_(std::move(socket)),
      onMessage_(std::move(onMessage)),
      onClosed_(std::move(onClosed)),
      watch_(loop, channel_.descriptor(), [this] { read(); }) {
  setBlocking(channel_.descriptor(), false);
}

void Link::send(const message::Any& message) {
  channel_.queue(message);
  flush();
}

void Link::flush() {
  // If the other side is gone, reading finds that out and reports it.
  if (awaitingRoom_ || !channel_.flush() || channel_.flushed()) return;
  awaitingRoom_ = true;
  watch_.onceWritable([this] {
    awaitingRoom_ = false;
    flush();
  });
}

void Link::read() {
  // Copies, because a callback may destroy this object.
  const auto alive = alive_;
  const auto onMessage = onMessage_;
  const auto onClosed = onClosed_;
  if (!channel_.fill()) return onClosed();
  while (*alive) {
    std::optional<message::Any> received;
    try {
      received = channel_.next();
    } catch (const Error& failure) {
      send(message::Refused{failure.what()});
      return onClosed();
    }
    if (!received) return;
    onMessage(std::move(*received));
  }
}

}  // namespace evenkeel
