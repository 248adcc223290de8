#pragma once

#include <optional>
#include <string>

#include "base/system/home.h"
#include "record/store/records.h"

namespace evenkeel {

/// Thrown when the reader has closed the pipe, or a caught signal has broken off the writing.
struct OutputAbandoned {
  int signal = 0;
};

/// Copies one stream of an attempt from its file to ours, a buffer at a time.
class OutputCopier {
 public:
  OutputCopier(const Home& home, const AttemptRecord& attempt, Stream stream, std::optional<std::string> tag);
  /// Copies what has been added since the last call.
  void copy();
  /// The next attempt resumes a checkpoint, so what has been copied already is not copied again.
  void goOnWith(const AttemptRecord& attempt);

 private:
  void write(std::string_view bytes) const;
  void copyFrom(int file, std::uint64_t start);

  Home home_;
  Stream stream_;
  std::vector<std::string> paths_;  ///< Of the attempts that it follows, and its own.
  int target_;
  std::optional<std::string> tag_;
  std::uint64_t offset_ = 0;
  bool atLineStart_ = true;
};

/// All of an attempt's standard output, and then its standard error.
void printOutput(const Home& home, const AttemptRecord& attempt, const std::optional<std::string>& tag);

}  // namespace evenkeel
