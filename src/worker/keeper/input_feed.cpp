#include "worker/keeper/input_feed.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>

#include "base/domain/error.h"

namespace evenkeel {

InputFeed::InputFeed(const std::vector<FileRange>& ranges) : ranges_(ranges.begin(), ranges.end()) {
  for (const FileRange& range : ranges) {
    const Descriptor file = tryOpen(range.path, O_RDONLY);
    if (!file || ::lseek(file.get(), 0, SEEK_END) < static_cast<off_t>((range.offset + range.size).value))
      throw Error(
          fmt::format("its standard input is no longer all in {}; run the command again, with --resume if it "
                      "has a joblog",
                      range.path));
  }
  constexpr int kLargestPipe = 1 << 20;
  ::fcntl(pipe_.writer.get(), F_SETPIPE_SZ, kLargestPipe);
  setBlocking(pipe_.writer.get(), false);
  pump();
}

void InputFeed::pump() {
  while (!ranges_.empty()) {
    FileRange& range = ranges_.front();
    if (range.size == Bytes{}) {
      ranges_.pop_front();
      file_ = {};
      continue;
    }
    if (!file_) file_ = tryOpen(range.path, O_RDONLY);
    auto offset = static_cast<loff_t>(range.offset.value);
    const ssize_t count =
        ::splice(file_.get(), &offset, writer(), nullptr, range.size.value, SPLICE_F_NONBLOCK);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    // A job need not read it all.
    if (count == 0 || (count < 0 && errno != EPIPE))
      fault_ = fmt::format("cannot read its standard input from {}: {}", range.path,
                           count == 0 ? "the file has shrunk" : std::strerror(errno));
    if (count <= 0) break;
    range.offset += {static_cast<std::uint64_t>(count)};
    range.size -= {static_cast<std::uint64_t>(count)};
  }
  ranges_.clear();
  pipe_.writer = {};
}

}  // namespace evenkeel
