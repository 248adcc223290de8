#pragma once

#include <functional>
#include <vector>

#include "base/domain/job.h"
#include "base/system/files.h"
#include "client/grammar/record_marks.h"

namespace evenkeel {

struct CutOptions {
  RecordMarks marks{"", "\n", false};
  std::optional<HeaderRule> header;
  std::size_t size = 1 << 20;
  std::size_t records = 0;  ///< -N. Zero for as many as fit the size.
  std::size_t linesPerRecord = 1;
  Seconds timeout = kForever;
  bool skipsFirstLine = false;
};

/// Cuts a stream into blocks of whole records, and holds little more than one.
class BlockCutter {
 public:
  BlockCutter(Descriptor input, CutOptions options);

  /// After waiting up to `patience` for it. It lasts until the next call.
  std::optional<std::string_view> next(Seconds patience);
  [[nodiscard]] bool ended() const { return !input_ && begin_ == end_; }
  [[nodiscard]] const std::string& header() const { return header_; }

 private:
  [[nodiscard]] std::string_view held() const {
    return std::string_view(buffer_).substr(begin_, end_ - begin_);
  }
  /// The length of the next block, or zero if it takes more input.
  std::size_t cut();
  std::size_t afterRecords();
  [[nodiscard]] std::size_t wholeRecordsIn(std::string_view text) const;
  void read(Seconds patience);

  Descriptor input_;
  CutOptions options_;
  std::size_t givenSize_;
  std::string header_;
  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  /// How far the records of the next block have been counted.
  std::size_t counted_ = 0;
  std::size_t countedTo_ = 0;
  Seconds overdueAt_;
};

/// --pipe-part: the file's header, if it has one, and then a part, for each part. It reads only around the
/// cuts.
std::vector<std::vector<FileRange>> partsOfFile(const std::string& path, const CutOptions& options);
Bytes sizeOfSeekableFile(const std::string& path);

}  // namespace evenkeel
