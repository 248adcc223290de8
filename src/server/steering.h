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
    JoblogWriter& joblogs;
    Admission& admission;
    const Machines& machines;
  };

  Steering(const Context& context, Parts parts) : context_(context), to_(parts) {}

  void cancel(JobId id, const Respond& respond);
  void retry(JobId id, const Respond& respond);
  void move(const message::Move& request, const Respond& respond);
  void drain(const message::Drain& request, const Respond& respond);

 private:
  void reopen(BatchRecord batch, JobId id);

  const Context& context_;
  Parts to_;
};

}  // namespace evenkeel
