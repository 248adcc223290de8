#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>
#include <vector>

#include "base/domain/attempt.h"

namespace evenkeel {

/// Samples what all of a running job's processes take, and less often as it goes.
class UsageMeter {
 public:
  /// In the job's run time.
  [[nodiscard]] Seconds due() const { return due_; }
  /// Returns the memory in use, if that is news.
  std::optional<Bytes> measure(Seconds elapsed);
  /// `lastWords` are the ends of the job's output.
  void complete(AttemptResult& result, const OutputText& lastWords) const;

 private:
  void measureWaiting(const std::vector<pid_t>& processes);

  Seconds due_{0.05};
  Bytes peak_;
  Bytes reported_;
  /// Summed over the samples, of each thread's whole life so far.
  double running_ = 0;
  double waiting_ = 0;
  std::optional<std::uint64_t> killsAtFirst_;
};

/// What the last words of a failed program say that it ran out of.
Lack lackIn(std::string_view text);

}  // namespace evenkeel
