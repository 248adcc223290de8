#include "protocol/socket/link.h"

#include "base/domain/error.h"

namespace evenkeel {

Link::Link(EventLoop& loop, Descriptor socket, Reader reader, Closer onClosed)
    : frames_(std::move(socket)),
      reader_(std::move(reader)),
      onClosed_(std::move(onClosed)),
      watch_(loop, frames_.descriptor(), [this] { read(); }) {
  setBlocking(frames_.descriptor(), false);
}

void Link::flush() {
  // If the other side is gone, reading finds that out and reports it.
  if (awaitingRoom_ || !frames_.flush() || frames_.flushed()) return;
  awaitingRoom_ = true;
  watch_.onceWritable([this] {
    awaitingRoom_ = false;
    flush();
  });
}

void Link::read() {
  // Copies, because a callback may destroy this object.
  const auto alive = alive_;
  const auto onClosed = onClosed_;
  if (!frames_.fill()) return onClosed("");
  while (*alive) {
    Loop::Action react;
    try {
      const auto frame = frames_.nextFrame();
      if (!frame) return;
      react = reader_(*frame);
    } catch (const Error& failure) {
      return onClosed(failure.what());
    }
    react();
  }
}

}  // namespace evenkeel
