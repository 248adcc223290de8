#include "client/grammar/block_cutter.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/domain/error.h"
#include "base/domain/limits.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "base/system/clock.h"
#include "base/system/disk.h"
#include "client/grammar/input_lines.h"

namespace evenkeel {
namespace {

constexpr std::size_t kPiece = 1 << 20;

void requireWithinLimit(std::size_t held, std::size_t blockSize) {
  if (held <= std::max(limits::kBatchBytes, blockSize + kPiece)) return;
  throw Error(fmt::format(
      "a block has grown past {} with no end; see --recend and --recstart, or give a larger --block",
      toString(Bytes{held})));
}

}  // namespace

BlockCutter::BlockCutter(Descriptor input, CutOptions options)
    : input_(std::move(input)),
      options_(std::move(options)),
      givenSize_(options_.size),
      overdueAt_(awakeTime() + options_.timeout) {
  ::fcntl(input_.get(), F_SETPIPE_SZ, kPiece);
}

void BlockCutter::read(Seconds patience) {
  requireWithinLimit(end_ - begin_, options_.size);
  if (begin_ > 0) std::copy(&buffer_[begin_], &buffer_[end_], buffer_.begin());
  end_ -= std::exchange(begin_, 0);
  buffer_.resize(std::max(buffer_.size(), end_ + kPiece));
  end_ += readWithin(input_, "standard input", patience, {&buffer_[end_], kPiece});
}

std::size_t BlockCutter::wholeRecordsIn(std::string_view text) const {
  if (options_.linesPerRecord == 1) return options_.marks.last(text).value_or(0);
  std::size_t whole = 0;
  std::size_t lines = 0;
  for (auto at = options_.marks.next(text, 0); at; at = options_.marks.next(text, *at))
    whole = ++lines % options_.linesPerRecord == 0 ? *at : whole;
  return whole;
}

std::size_t BlockCutter::afterRecords() {
  for (; counted_ < options_.records * options_.linesPerRecord; ++counted_) {
    const auto boundary = options_.marks.next(held(), countedTo_);
    if (!boundary) return 0;
    countedTo_ = *boundary;
  }
  return countedTo_;
}

std::size_t BlockCutter::cut() {
  if (options_.skipsFirstLine) {
    const auto length = HeaderRule(":").lengthIn(held(), true, !input_);
    if (!length) return 0;
    begin_ += *length;
    options_.skipsFirstLine = false;
  }
  if (options_.header) {
    const auto length =
        options_.header->lengthIn(held(), held().size() >= std::max(options_.size, kPiece), !input_);
    if (!length) return 0;
    header_ = held().substr(0, *length);
    begin_ += *length;
    options_.header.reset();
  }
  const std::string_view text = held();
  std::size_t length = options_.records > 0 ? afterRecords() : 0;
  for (std::size_t& size = options_.size; options_.records == 0 && length == 0 && text.size() >= size;) {
    length = wholeRecordsIn(text.substr(0, size));
    if (length > 0) break;
    // As under GNU parallel, a record that is too long makes all later blocks larger.
    requireWithinLimit(size, givenSize_);
    size = static_cast<std::size_t>(std::ceil(static_cast<double>(size) * 1.3 + 1));
  }
  const bool endsInLines = !input_ && options_.records == 0 && options_.linesPerRecord > 1;
  if (length == 0 && (endsInLines || (input_ && awakeTime() >= overdueAt_))) length = wholeRecordsIn(text);
  return length == 0 && !input_ ? text.size() : length;
}

std::optional<std::string_view> BlockCutter::next(Seconds patience) {
  const Seconds until = awakeTime() + patience;
  for (bool looked = false;; looked = true) {
    if (const std::size_t length = cut(); length > 0) {
      counted_ = countedTo_ = 0;
      overdueAt_ = awakeTime() + options_.timeout;
      return std::string_view(buffer_).substr(std::exchange(begin_, begin_ + length), length);
    }
    const Seconds now = awakeTime();
    if (!input_ || (looked && now >= until)) return std::nullopt;
    read((now < overdueAt_ ? std::min(until, overdueAt_) : until) - now);
  }
}

Bytes sizeOfSeekableFile(const std::string& path) {
  const off_t size = ::lseek(openFile(path, O_RDONLY | O_NONBLOCK).get(), 0, SEEK_END);
  if (size < 0)
    throw Error(fmt::format("--pipe-part cannot seek in {}; for a stream, use --pipe", printable(path)));
  return {static_cast<std::uint64_t>(size)};
}

std::vector<std::vector<FileRange>> partsOfFile(const std::string& path, const CutOptions& options) {
  const std::uint64_t size = sizeOfSeekableFile(path).value;
  // Widens a window on the file until `find` has an answer.
  const auto search = [&](std::uint64_t from, std::size_t window, const auto& find) -> std::uint64_t {
    for (;; window *= 4) {
      requireWithinLimit(window, 0);
      const std::string text = systemDisk().read(path, {from}, {window});
      const bool all = text.size() < window;
      if (const auto found = find(text, all); found || all) return from + found.value_or(text.size());
    }
  };
  const std::string name = absolutePath(path);
  const auto endOf = [&](const HeaderRule& rule, std::uint64_t from) {
    return search(from, kPiece,
                  [&](std::string_view text, bool all) { return rule.lengthIn(text, true, all); });
  };
  const std::uint64_t start = options.skipsFirstLine ? endOf(HeaderRule(":"), 0) : 0;
  const std::uint64_t header = options.header ? endOf(*options.header, start) : start;
  if ((size - header) / options.size > limits::kJobsPerBatch)
    throw Error(fmt::format("--block is so small that it makes more than {} jobs",
                            withThousands(limits::kJobsPerBatch)));
  const auto boundary = [&](std::string_view text, bool) {
    return options.marks.startsAt(text) ? 0 : options.marks.next(text, 0);
  };
  std::vector<std::vector<FileRange>> parts;
  for (std::uint64_t from = header, to = 0; from < size; from = to) {
    to = from + options.size >= size ? size : std::min(search(from + options.size, 4096, boundary), size);
    std::vector<FileRange>& part = parts.emplace_back();
    if (header > start) part.push_back({name, {start}, {header - start}});
    part.push_back({name, {from}, {to - from}});
  }
  return parts;
}

}  // namespace evenkeel
