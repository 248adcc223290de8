#include "worker/keeper/captured_output.h"

#include "base/domain/error.h"

namespace evenkeel {

CapturedOutput::CapturedOutput(Disk& disk, const Home& home, const message::Launch& launch)
    : disk_(disk),
      inlineLimit_(launch.inlineLimit),
      // The files of another machine are synced where they arrive.
      syncs_(!launch.leaseEnd),
      parts_{{{home.output(launch.job, launch.attempt, Stream::Out)},
              {home.output(launch.job, launch.attempt, Stream::Err)}}} {}

void CapturedOutput::append(Stream stream, std::string_view text) {
  if (!fault_.empty()) return;
  const auto index = static_cast<std::size_t>(stream);
  parts_.at(index).unwritten += text;
  constexpr std::size_t kLastWordsKept = 4096;
  std::string& last = lastWords_.at(index) +=
      text.substr(text.size() - std::min(text.size(), kLastWordsKept));
  last.erase(0, last.size() - std::min(last.size(), kLastWordsKept));
  if (total() > inlineLimit_) return keepInFiles();
  if (text_) text_->at(index) += text;
  if (shown_) show();
}

void CapturedOutput::keepInFiles() {
  text_.reset();
  show();
}

void CapturedOutput::show() {
  shown_ = true;
  for (Part& part : parts_) {
    if (part.unwritten.empty() || !fault_.empty()) continue;
    try {
      disk_.write(part.path, part.written, part.unwritten);
      part = {part.path, part.size()};
    } catch (const Shortage&) {
      // It waits in memory.
    } catch (const Error& failure) {
      if (!text_) fault_ = failure.what();
    }
  }
}

bool CapturedOutput::stalled() const {
  return !text_ && fault_.empty() && total() > parts_[0].written + parts_[1].written;
}

void CapturedOutput::complete(message::Ended& ended) {
  AttemptResult& result = ended.result;
  ended.hasFiles = shown_;
  ended.output = text_;
  result.stdoutSize = text_ ? parts_[0].size() : parts_[0].written;
  result.stderrSize = text_ ? parts_[1].size() : parts_[1].written;
  if (text_) return;
  try {
    for (const Part& part : parts_) {
      if (part.written == Bytes{} || !fault_.empty()) continue;
      if (disk_.size(part.path) < part.written) throw Error(part.path + " was removed while the job ran");
      if (syncs_) disk_.syncNewFile(part.path);
    }
  } catch (const Error& failure) {
    fault_ = failure.what();
  }
  if (!fault_.empty()) result.failFor("its output is lost: " + fault_);
}

}  // namespace evenkeel
