#pragma once

#include "server/admission.h"
#include "server/machines.h"

namespace evenkeel {

/// The requests that change what happens to queued work. Each throws an Error to refuse at once, and
/// otherwise answers when the change is on disk.
class Steering {
 public:
  struct Parts {
    Scheduler& scheduler;
    Journal& journal;
    Recorder& recorder;

    Admission& admission;
    const Machines& machines;
    Tethers& tethers;
  };

  Steering(const Context& context, Parts parts) : context_(context), to_(parts) {}

  void cancel(const message::Cancel& request, const Respond& respond);
  void retry(const message::Retry& request, const Respond& respond);
  void amend(const message::Amend& request, const Respond& respond);
  void pause(const message::SetPause& request, const Respond& respond);
  void seal(const message::Seal& request, const Respond& respond);
  void move(const message::Move& request, const Respond& respond);
  void drain(const message::Drain& request, const Respond& respond);

 private:
  /// Null if that batch or job has ended.
  const Batch* unfinished(JobId id);
  void apply(JobId id, const Amendment& amendment);
  /// Throws an Error if those specs would leave a waiting job with amounts of its own no device.
  void requireRoomForEach(JobId id, const std::map<std::size_t, BatchSpec>& specs) const;
  void reopen(BatchRecord batch, JobId id);
  /// Throws an Error unless that job can be retried. Returns whether it need be.
  bool needsRetry(const BatchRecord& batch, JobId id);

  const Context& context_;
  Parts to_;
};

}  // namespace evenkeel
