#include "worker/agent/log_shipper.h"

#include <algorithm>

#include "base/domain/error.h"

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
  for (const Stream stream : kStreams)
    context_.disk.remove(context_.home.output(entry.mapped().job, attempt, stream));
}

bool LogShipper::ship(AttemptId attempt, Entry& entry) {
  for (std::size_t stream = 0; stream < kStreams.size(); ++stream) {
    if (entry.ended && entry.ended->output && kStreams.at(stream) != Stream::Trace) continue;
    const std::string path = context_.home.output(entry.job, attempt, kStreams.at(stream));
    std::uint64_t& sent = entry.sent.at(stream);
    const std::uint64_t size = context_.disk.size(path).value;
    if (size <= sent) continue;
    const std::uint64_t room = kMostUnconfirmed - (sentInAll_ - confirmedInAll_);
    if (room == 0) return false;
    std::string bytes;
    try {
      bytes = context_.disk.read(path, {sent}, {std::min(size - sent, room)});
    } catch (const Shortage&) {
      return false;
    } catch (const Error&) {
      // Its end will say that a part is lost.
      continue;
    }
    context_.host.tell(message::Output{attempt, static_cast<int>(kStreams.at(stream)), {sent}, bytes});
    entry.lastMark = sentInAll_ += bytes.size();
    if ((sent += bytes.size()) < size) return false;
  }
  return true;
}

void LogShipper::sendEnd(const Entry& entry) const {
  message::Ended ended = *entry.ended;
  AttemptResult& result = ended.result;
  if (!ended.output && (entry.sent[0] < result.stdoutSize.value || entry.sent[1] < result.stderrSize.value)) {
    result.stdoutSize = {entry.sent[0]};
    result.stderrSize = {entry.sent[1]};
    result.failFor("a part of its output could not be read back from " +
                   context_.home.outputFolder(entry.job.batch));
  }
  context_.host.tell(ended);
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
      if (entry.endSent) sendEnd(entry);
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

void LogShipper::resend(const message::Gap& gap) {
  const auto entry = entries_.find(gap.attempt);
  const auto stream = static_cast<std::size_t>(gap.stream);
  if (entry == entries_.end() || stream >= kStreams.size()) return;
  for (auto* offsets : {&entry->second.sent, &entry->second.confirmed})
    offsets->at(stream) = std::min(offsets->at(stream), gap.offset.value);
  entry->second.endSent = false;
}

void LogShipper::rewind() {
  confirmedInAll_ = sentInAll_;
  for (auto& [attempt, entry] : entries_) {
    entry.sent = entry.confirmed;
    entry.endSent = false;
  }
}

}  // namespace evenkeel
