#pragma once

#include <optional>
#include <string>

#include "store/records.h"
#include "system/home.h"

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

 private:
  void write(std::string_view bytes) const;

  std::string path_;
  int target_;
  std::optional<std::string> tag_;
  std::uint64_t offset_ = 0;
  bool atLineStart_ = true;
};

/// All of an attempt's standard output, and then its standard error.
void printOutput(const Home& home, const JobRecord& job, const AttemptRecord& attempt, bool tagged);

}  // namespace evenkeel
