#include "client/grammar/blocks.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/domain/error.h"
#include "base/domain/limits.h"
#include "base/domain/text.h"
#include "base/system/clock.h"
#include "base/system/disk.h"
#include "client/grammar/input_lines.h"

namespace evenkeel {
namespace {

constexpr Seconds kWholeWithin{0.2};
constexpr Seconds kNoticeableWait{5};
/// Of a stream, at one go.
constexpr std::size_t kMostBytesTaken = 16 << 20;
constexpr std::size_t kMostBlocksTaken = 2048;
constexpr Seconds kLongestTake{0.02};

}  // namespace

Blocks::Blocks(BlockOptions options) : options_(std::move(options)) {
  if (!options_.files.empty()) {
    cutFiles();
    return;
  }
  cutter_.emplace(openInput("-"), options_.cut);
  const auto tooMany = [&](std::size_t) { return ready_.size() > limits::kJobsPerBatch; };
  if (options_.mayStream && !options_.roundRobin) {
    const Seconds until = awakeTime() + kWholeWithin;
    gather(until, until,
           [&](std::size_t bytes) { return bytes >= kMostBytesTaken || ready_.size() >= kMostBlocksTaken; });
    streams_ = !cutter_->ended();
  } else {
    const Seconds until = awakeTime() + kNoticeableWait;
    gather(until, until, tooMany);
    if (!cutter_->ended() && options_.roundRobin)
      options_.warn("--round-robin starts its jobs once the input has ended");
    gather(kForever, kForever, tooMany);
  }
  for (const Block& block : options_.durable ? std::span(ready_) : std::span<Block>())
    systemDisk().syncNewFile(block[0].path);
}

void Blocks::cutFiles() {
  Bytes all;
  for (const std::string& file : options_.files) all += sizeOfSeekableFile(file);
  if (options_.partsPerSlot > 0) options_.cut.size = 1 + all.value / (options_.partsPerSlot * options_.slots);
  for (const std::string& file : options_.files) {
    for (Block& part : partsOfFile(file, options_.cut)) {
      const bool joins = options_.roundRobin && kept_ >= options_.slots;
      joins ? ready_[kept_ % options_.slots].push_back(part.back()) : ready_.push_back(std::move(part));
      ++kept_;
    }
  }
}

void Blocks::keep(std::string_view text) {
  const bool joins = options_.roundRobin && kept_ >= options_.slots;
  if (!joins) ready_.push_back({{fmt::format("{}/{}", options_.folder, kept_ + 1)}});
  FileRange& range = (joins ? ready_[kept_ % options_.slots] : ready_.back())[0];
  ++kept_;
  const std::string_view header = joins ? std::string_view() : cutter_->header();
  range.size += {header.size() + text.size()};
  if (options_.folder.empty()) return;
  const Descriptor file = tryOpen(range.path, O_WRONLY | O_CREAT | O_APPEND);
  if (!file || writeFully(file.get(), header) != header.size() || writeFully(file.get(), text) != text.size())
    throwSystemError("cannot keep a block of the input in " + options_.folder);
}

void Blocks::gather(Seconds until, Seconds soon, const std::function<bool(std::size_t)>& enough) {
  for (std::size_t bytes = 0; !cutter_->ended() && !enough(bytes);) {
    const Seconds patience = (bytes == 0 ? until : soon) - awakeTime();
    const auto text = bytes > 0 && patience < Seconds{0} ? std::nullopt : cutter_->next(patience);
    if (!text) return;
    bytes += text->size();
    if (options_.skipsBlank && trimmed(*text).empty()) continue;
    options_.removesMarks ? keep(options_.cut.marks.withoutMarks(*text)) : keep(*text);
  }
}

std::vector<Block> Blocks::take(std::size_t most, Seconds patience) {
  if (streams_ && ready_.empty()) {
    gather(awakeTime() + patience, awakeTime() + kLongestTake, [&](std::size_t bytes) {
      return bytes >= kMostBytesTaken || ready_.size() >= std::min(most, kMostBlocksTaken);
    });
  }
  return std::exchange(ready_, {});
}

}  // namespace evenkeel
