#pragma once

#include "protocol/messages/keeper_messages.h"
#include "worker/keeper/event_counter.h"
#include "worker/keeper/program_link.h"

namespace evenkeel {

/// Measures how fast a running job gets on, and less often as it goes.
class PaceMeter {
 public:
  /// `link` is null unless it is a portable program, whose first reading waits until it has begun.
  PaceMeter(const message::Launch& launch, const ProgramLink* link);

  /// In the job's run time.
  [[nodiscard]] Seconds due() const { return due_; }
  Pace measure(Seconds elapsed);

 private:
  const message::Launch& launch_;
  const ProgramLink* link_;
  std::optional<EventCounter> counter_;
  Seconds due_ = kForever;
  Seconds lastTime_{};
  std::uint64_t lastCount_ = 0;
};

}  // namespace evenkeel
