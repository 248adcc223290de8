#include "client/session/job_output.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/system/files.h"
#include "client/session/console.h"

namespace evenkeel {

OutputCopier::OutputCopier(const Home& home, const AttemptRecord& attempt, Stream stream,
                           std::optional<std::string> tag)
    : home_(home),
      stream_(stream),
      target_(stream == Stream::Out ? STDOUT_FILENO : STDERR_FILENO),
      tag_(std::move(tag)) {
  goOnWith(attempt);
}

void OutputCopier::goOnWith(const AttemptRecord& attempt) {
  paths_.clear();
  for (const AttemptId earlier : attempt.follows)
    paths_.push_back(home_.output(attempt.job, earlier, stream_));
  paths_.push_back(home_.output(attempt.job, attempt.id, stream_));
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
  std::uint64_t start = 0;
  for (const std::string& path : paths_) {
    const Descriptor file = tryOpen(path, O_RDONLY);
    if (!file) continue;
    copyFrom(file.get(), start);
    start += static_cast<std::uint64_t>(::lseek(file.get(), 0, SEEK_END));
  }
}

void OutputCopier::copyFrom(int file, std::uint64_t start) {
  std::array<char, 65536> buffer;
  for (ssize_t count = 0;
       (count = ::pread(file, buffer.data(), buffer.size(), static_cast<off_t>(offset_ - start))) > 0;) {
    offset_ += static_cast<std::uint64_t>(count);
    std::string_view rest(buffer.data(), static_cast<std::size_t>(count));
    if (!tag_) write(rest);
    std::string lines;
    while (tag_ && !rest.empty()) {
      const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
      if (atLineStart_) lines.append(*tag_) += '\t';
      lines += line;
      atLineStart_ = line.back() == '\n';
      rest.remove_prefix(line.size());
      if (rest.empty() || lines.size() > buffer.size()) write(std::exchange(lines, {}));
    }
  }
}

void printOutput(const Home& home, const AttemptRecord& attempt, const std::optional<std::string>& tag) {
  // An attempt that was cut off may have written more than was recorded.
  const bool sizesKnown =
      attempt.result && attempt.result->outcome != Outcome::Interrupted && attempt.follows.empty();
  if (!sizesKnown || attempt.result->stdoutSize.value > 0)
    OutputCopier(home, attempt, Stream::Out, tag).copy();
  if (!sizesKnown || attempt.result->stderrSize.value > 0)
    OutputCopier(home, attempt, Stream::Err, tag).copy();
}

}  // namespace evenkeel
