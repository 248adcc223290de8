#pragma once

#include <string>

#include "base/domain/units.h"
#include "base/system/files.h"

namespace evenkeel {

/// Copies one of a job's output streams from a pipe to a file, which is made only if there is output.
/// While the disk is full it stops reading, so the job waits and nothing is lost.
class OutputSpool {
 public:
  explicit OutputSpool(std::string path);

  /// The job's end of the pipe. Call closeWriter() once the job has it.
  [[nodiscard]] int writer() const { return pipe_.writer.get(); }
  void closeWriter() { pipe_.writer = {}; }
  /// The descriptor to wait on, or -1 while there is nothing to wait for.
  [[nodiscard]] int reader() const { return stalled() ? -1 : pipe_.reader.get(); }

  /// Moves one buffer. Returns whether there may be more at once.
  bool pump();
  void append(std::string_view text);
  void sync() const;

  [[nodiscard]] bool stalled() const { return !unwritten_.empty(); }
  [[nodiscard]] bool finished() const { return !pipe_.reader && !stalled(); }
  [[nodiscard]] Bytes size() const { return size_; }

 private:
  void writeOut();

  std::string path_;
  Pipe pipe_;
  Descriptor file_;
  std::string unwritten_;
  Bytes size_;
};

}  // namespace evenkeel
