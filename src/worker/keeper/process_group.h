#pragma once

#include <sys/types.h>

#include <functional>

#include "base/system/user_process.h"
#include "protocol/messages/keeper_messages.h"
#include "worker/keeper/run_clock.h"

namespace evenkeel {

/// The processes of one attempt. The keeper adopts orphans, so they are exactly its descendants.
class ProcessGroup {
 public:
  explicit ProcessGroup(const RunClock& clock) : clock_(clock) {}

  /// As startJob(). It may be called again once the job has ended.
  void start(const message::Launch& launch, const Wiring& wiring);
  /// A helper does `work` for the keeper, and then exits with what that returns. It is no part of the job.
  void startHelper(const std::function<int()>& work);
  /// Collects those that have ended.
  void reap();
  static void signalAll(int signal);
  void killHelper() const;
  /// The time that the job takes to die is not time that it worked.
  void stopTiming();

  /// Zero once it has ended.
  [[nodiscard]] pid_t job() const { return job_; }
  [[nodiscard]] bool anyLeft() const { return anyLeft_; }
  /// As from wait(). Empty while the helper runs.
  [[nodiscard]] std::optional<int> helperStatus() const {
    return helper_ == 0 ? std::optional(helperStatus_) : std::nullopt;
  }
  /// How the job ended, and what all of its processes have used.
  [[nodiscard]] const AttemptResult& result() const { return result_; }

 private:
  const RunClock& clock_;
  pid_t job_ = 0;
  pid_t helper_ = 0;
  int helperStatus_ = 0;
  bool anyLeft_ = false;
  bool timing_ = false;
  AttemptResult result_;
};

}  // namespace evenkeel
