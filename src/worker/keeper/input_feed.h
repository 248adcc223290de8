#pragma once

#include <deque>

#include "base/domain/job.h"
#include "base/system/files.h"

namespace evenkeel {

/// Gives a job its standard input through a pipe, as fast as it reads.
class InputFeed {
 public:
  /// Throws an Error if the input is no longer all there.
  explicit InputFeed(const std::vector<FileRange>& ranges);

  /// The job's end.
  Descriptor takeReader() { return std::move(pipe_.reader); }
  /// To wait on; -1 once all is written.
  [[nodiscard]] int writer() const { return pipe_.writer.get(); }
  /// Writes what fits.
  void pump();
  /// Why the job did not get all that it asked for, if it did not.
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  std::deque<FileRange> ranges_;
  Descriptor file_;
  Pipe pipe_ = makePipe();
  std::string fault_;
};

}  // namespace evenkeel
