#include "worker/agent/log_shipper.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/system/files.h"

namespace evenkeel {
namespace {

constexpr std::uint64_t kMostUnconfirmed = 256 << 10;
constexpr std::array kStreams{Stream::Out, Stream::Err, Stream::Trace};

}  // namespace

void LogShipper::follow(AttemptId attempt, JobId job) { entries_[attempt].job = job; }

void LogShipper::finish(const message::Ended& ended) { entries_[ended.attempt].ended = ended; }

void LogShipper::forget(AttemptId attempt) {
  const auto entry = entries_.extract(attempt);
  if (entry.empty()) return;
  for (const Stream stream : kStreams) ::unlink(home_.output(entry.mapped().job, attempt, stream).c_str());
}

bool LogShipper::ship(AttemptId attempt, Entry& entry) {
  for (std::size_t stream = 0; stream < kStreams.size(); ++stream) {
    const Descriptor file = tryOpen(home_.output(entry.job, attempt, kStreams.at(stream)), O_RDONLY);
    std::uint64_t& sent = entry.sent.at(stream);
    const auto size = static_cast<std::uint64_t>(file ? ::lseek(file.get(), 0, SEEK_END) : 0);
    if (size <= sent) continue;
    std::string bytes(std::min(size - sent, kMostUnconfirmed - (sentInAll_ - confirmedInAll_)), '\0');
    if (bytes.empty() ||
        ::pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(sent)) != std::ssize(bytes))
      return false;
    send_(message::Output{attempt, static_cast<int>(kStreams.at(stream)), {sent}, bytes});
    entry.lastMark = sentInAll_ += bytes.size();
    if ((sent += bytes.size()) < size) return false;
  }
  return true;
}

bool LogShipper::ship() {
  bool behind = false;
  // Ended ones first, so that a job which prints without end keeps no result waiting.
  for (const bool ended : {true, false}) {
    for (auto& [attempt, entry] : entries_) {
      if (entry.endSent || entry.ended.has_value() != ended) continue;
      const bool whole = ship(attempt, entry);
      behind = behind || !whole;
      entry.endSent = whole && ended;
      if (entry.endSent) send_(*entry.ended);
    }
  }
  return behind;
}

void LogShipper::confirm(std::uint64_t mark) {
  confirmedInAll_ = std::max(confirmedInAll_, mark);
  for (auto& [attempt, entry] : entries_) {
    if (entry.lastMark <= mark) entry.confirmed = entry.sent;
  }
}

void LogShipper::rewind() {
  confirmedInAll_ = sentInAll_;
  for (auto& [attempt, entry] : entries_) {
    entry.sent = entry.confirmed;
    entry.endSent = false;
  }
}

}  // namespace evenkeel
