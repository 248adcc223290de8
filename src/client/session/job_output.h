#pragma once

#include <unistd.h>

#include <optional>
#include <string>

#include "client/session/client.h"
#include "record/store/attempt_output.h"

namespace evenkeel {

/// Thrown when the reader has closed the pipe, or a caught signal has broken off the writing.
struct OutputAbandoned {
  int signal = 0;
};

struct OutputStyle {
  int out = STDOUT_FILENO;
  int err = STDERR_FILENO;
  std::optional<std::string> tag;
  bool echoesCommand = false;
  bool wholeLines = false;  ///< A line waits for its end, or for the job's.
  std::function<void()> beforeWriting;
};

/// Copies one stream of an attempt, a buffer at a time.
class OutputCopier {
 public:
  OutputCopier(Client& client, const AttemptRecord& attempt, Stream stream, OutputStyle style);
  /// Copies what has been added since the last call. `last` if no more will be.
  void copy(bool last);
  /// As if the job had printed it.
  void put(std::string_view bytes);
  /// The next attempt resumes a checkpoint, so what has been copied already is not copied again.
  void goOnWith(const AttemptRecord& attempt);

 private:
  /// Where the last whole line ends. It looks at no byte twice.
  Bytes endOfLines();
  void write(std::string_view bytes) const;

  Client& client_;
  Stream stream_;
  OutputStyle style_;
  std::optional<AttemptOutput> source_;
  Bytes offset_;
  Bytes searched_;
  bool atLineStart_ = true;
};

/// Prints a job's output as it comes, through all its attempts.
class JobOutput {
 public:
  JobOutput(Client& client, OutputStyle style) : client_(client), style_(std::move(style)) {}

  /// Prints what is new of that attempt: standard output, and then standard error. Returns whether the job
  /// has started afresh since the last call.
  bool catchUp(const JobRecord& job, const AttemptRecord& attempt);
  /// Also any line that has not ended.
  void finish();
  [[nodiscard]] AttemptId shown() const { return shown_; }

 private:
  Client& client_;
  OutputStyle style_;
  AttemptId shown_;
  std::vector<OutputCopier> streams_;
};

}  // namespace evenkeel
