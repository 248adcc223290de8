#include "session.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <array>
#include <charconv>

namespace evenkeel::relay {
namespace {

constexpr std::size_t kDigits = 16;

}  // namespace

std::optional<Frame> Frame::parse(std::string_view bytes) {
  if (bytes.size() < 2 * kDigits) return std::nullopt;
  Frame frame{.content = bytes.substr(2 * kDigits)};
  const auto read = [&](std::size_t at, std::uint64_t& value) {
    return std::from_chars(bytes.data() + at, bytes.data() + at + kDigits, value, 16).ptr ==
           bytes.data() + at + kDigits;
  };
  return read(0, frame.session) && read(kDigits, frame.number) ? std::optional(frame) : std::nullopt;
}

std::string Frame::bytes() const { return fmt::format("{:016x}{:016x}{}", session, number, content); }

Session::Session(EventLoop& loop, std::uint64_t id, Descriptor socket,
                 std::function<void(std::string_view)> publish, std::function<void()> ended)
    : id_(id),
      socket_(std::move(socket)),
      publish_(std::move(publish)),
      ended_(std::move(ended)),
      watch_(loop, socket_.get(), [this] { forward(); }) {}

void Session::receive(const Frame& frame) {
  if (frame.session != id_) return;
  if (frame.content.empty() || frame.number != received_++ ||
      writeFully(socket_.get(), frame.content) != frame.content.size())
    end();
}

void Session::forward() {
  std::array<char, 128 << 10> buffer;
  const ssize_t count = ::recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count > 0)
    return publish_(Frame{id_, sent_++, {buffer.data(), static_cast<std::size_t>(count)}}.bytes());
  if (count == 0 || (errno != EAGAIN && errno != EINTR)) end();
}

void Session::end() {
  publish_(Frame{id_, sent_}.bytes());
  const auto ended = ended_;
  ended();
}

}  // namespace evenkeel::relay
