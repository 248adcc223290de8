#pragma once

#include <optional>
#include <string>

#include "client/session/client.h"
#include "record/store/attempt_output.h"

namespace evenkeel {

/// Thrown when the reader has closed the pipe, or a caught signal has broken off the writing.
struct OutputAbandoned {
  int signal = 0;
};

/// Copies one stream of an attempt to ours, a buffer at a time.
class OutputCopier {
 public:
  OutputCopier(Client& client, const AttemptRecord& attempt, Stream stream, std::optional<std::string> tag);
  /// Copies what has been added since the last call.
  void copy();
  /// The next attempt resumes a checkpoint, so what has been copied already is not copied again.
  void goOnWith(const AttemptRecord& attempt);

 private:
  void write(std::string_view bytes) const;
  void writeTagged(std::string_view bytes);

  Client& client_;
  Stream stream_;
  std::optional<AttemptOutput> source_;
  int target_;
  std::optional<std::string> tag_;
  Bytes offset_;
  bool atLineStart_ = true;
};

/// All of an attempt's standard output, and then its standard error.
void printOutput(Client& client, const AttemptRecord& attempt, const std::optional<std::string>& tag);

}  // namespace evenkeel
