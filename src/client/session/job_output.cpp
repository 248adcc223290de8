#include "client/session/job_output.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/system/files.h"
#include "client/session/console.h"

namespace evenkeel {

constexpr Bytes kBuffer{256 << 10};

OutputCopier::OutputCopier(Client& client, const AttemptRecord& attempt, Stream stream,
                           std::optional<std::string> tag)
    : client_(client),
      stream_(stream),
      target_(stream == Stream::Out ? STDOUT_FILENO : STDERR_FILENO),
      tag_(std::move(tag)) {
  goOnWith(attempt);
}

void OutputCopier::goOnWith(const AttemptRecord& attempt) {
  source_.emplace(client_.records(), client_.home(), attempt, stream_);
}

void OutputCopier::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    pollfd room{target_, POLLOUT, 0};
    if (interruption() != 0) {
      if (!isRegularFile(STDOUT_FILENO)) throw OutputAbandoned{interruption()};
      // A file of results is completed, even if nobody reads standard error any more.
      if (::poll(&room, 1, 0) != 1 || room.revents != POLLOUT) return;
    }
    const ssize_t count = ::write(target_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EPIPE) {
      if (interruption() == 0) throw OutputAbandoned{SIGPIPE};
      return;
    } else if (errno == EAGAIN) {
      ::poll(&room, 1, -1);
    } else if (errno != EINTR) {
      throwSystemError("cannot write the jobs' output ('evenkeel logs' still has it)");
    }
  }
}

void OutputCopier::copy() {
  for (std::string bytes; !(bytes = source_->read(offset_, kBuffer)).empty(); offset_ += {bytes.size()})
    tag_ ? writeTagged(bytes) : write(bytes);
}

void OutputCopier::writeTagged(std::string_view bytes) {
  std::string lines;
  while (!bytes.empty()) {
    const std::string_view line = bytes.substr(0, std::min(bytes.find('\n'), bytes.size() - 1) + 1);
    if (atLineStart_) lines.append(*tag_) += '\t';
    lines += line;
    atLineStart_ = line.back() == '\n';
    bytes.remove_prefix(line.size());
    if (bytes.empty() || lines.size() > kBuffer.value) write(std::exchange(lines, {}));
  }
}

void printOutput(Client& client, const AttemptRecord& attempt, const std::optional<std::string>& tag) {
  for (const Stream stream : {Stream::Out, Stream::Err}) OutputCopier(client, attempt, stream, tag).copy();
}

}  // namespace evenkeel
