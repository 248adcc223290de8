#include "client/session/job_output.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/system/files.h"
#include "client/session/console.h"

namespace evenkeel {

constexpr Bytes kBuffer{256 << 10};
/// A progress bar ends its lines with a return.
constexpr std::string_view kLineEnds = "\n\r";

OutputCopier::OutputCopier(Client& client, const AttemptRecord& attempt, Stream stream, OutputStyle style)
    : client_(client), stream_(stream), style_(std::move(style)) {
  if (style_.tag) style_.tag = withSlot(*style_.tag, std::to_string(attempt.slotNumber));
  goOnWith(attempt);
}

void OutputCopier::goOnWith(const AttemptRecord& attempt) {
  source_.emplace(client_.records(), client_.home(), attempt, stream_);
}

void OutputCopier::write(std::string_view bytes) const {
  const int target = stream_ == Stream::Out ? style_.out : style_.err;
  if (style_.beforeWriting) style_.beforeWriting();
  while (!bytes.empty()) {
    pollfd room{target, POLLOUT, 0};
    if (interruption() != 0) {
      if (!isRegularFile(style_.out)) throw OutputAbandoned{interruption()};
      // A file of results is completed, even if nobody reads standard error any more.
      if (::poll(&room, 1, 0) != 1 || room.revents != POLLOUT) return;
    }
    const ssize_t count = ::write(target, bytes.data(), bytes.size());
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

Bytes OutputCopier::endOfLines() {
  constexpr Bytes kLook{4096};
  const Bytes size = source_->size();
  const Bytes floor = std::exchange(searched_, size);
  for (Bytes to = size; to > floor;) {
    const Bytes from = to - std::min(kLook, to - floor);
    if (const std::size_t end = source_->read(from, to - from).find_last_of(kLineEnds);
        end != std::string::npos)
      return from + Bytes{end + 1};
    to = from;
  }
  return offset_;
}

void OutputCopier::copy(bool last) {
  const Bytes end = style_.wholeLines && !last ? endOfLines() : source_->size();
  for (std::string bytes;
       offset_ < end && !(bytes = source_->read(offset_, std::min(kBuffer, end - offset_))).empty();) {
    put(bytes);
    offset_ += {bytes.size()};
  }
}

void OutputCopier::put(std::string_view bytes) {
  if (!style_.tag) return write(bytes);
  std::string lines;
  while (!bytes.empty()) {
    const auto* end =
        std::find_if(bytes.begin(), bytes.end() - 1, [](char c) { return c == '\n' || c == '\r'; });
    if (atLineStart_) lines.append(*style_.tag) += '\t';
    lines.append(bytes.begin(), end + 1);
    atLineStart_ = kLineEnds.find(*end) != std::string_view::npos;
    bytes = {end + 1, bytes.end()};
    if (bytes.empty() || lines.size() > kBuffer.value) write(std::exchange(lines, {}));
  }
}

bool JobOutput::catchUp(const JobRecord& job, const AttemptRecord& attempt) {
  const bool isNew = std::exchange(shown_, attempt.id) != attempt.id;
  const bool afresh = isNew && !streams_.empty() && attempt.follows.empty();
  if (afresh) finish();
  if (streams_.empty()) {
    for (const Stream stream : {Stream::Out, Stream::Err})
      streams_.emplace_back(client_, attempt, stream, style_);
    if (style_.echoesCommand) streams_[0].put(job.commandOf(attempt) + '\n');
  } else if (isNew) {
    for (OutputCopier& stream : streams_) stream.goOnWith(attempt);
  }
  for (OutputCopier& stream : streams_)
    stream.copy(attempt.result && attempt.result->outcome != Outcome::Moved);
  return afresh;
}

void JobOutput::finish() {
  for (OutputCopier& stream : streams_) stream.copy(true);
  streams_.clear();
}

}  // namespace evenkeel
