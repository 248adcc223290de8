#include "engine/scheduler/scheduler.h"

#include <fmt/core.h>

#include "base/domain/error.h"
#include "base/domain/text.h"
#include "engine/scheduler/invariants.h"

namespace evenkeel {

void Scheduler::setInventory(const Inventory& inventory, const std::string& machine) {
  ledger_.setInventory(inventory, machine);
  for (const Device& device : inventory.devices) estimator_.noteDevice(device);
  regroup();
}

void Scheduler::changeMachine(const std::string& name, const std::function<void(Machine&)>& change) {
  ledger_.changeMachine(name, change);
  regroup();
}

void Scheduler::setDrained(DeviceId device, bool drained) {
  ledger_.setDrained(device, drained);
  if (!drained) jobs_.pardon(device);
  regroup();
}

void Scheduler::observeLoad(DeviceId id, const Load& load) {
  const Instant before = world_.fleet[id].load.sampled.value_or(world_.now);
  if (ledger_.observeLoad(id, load, world_.now)) regroup();
  for (const AttemptId running : world_.fleet[id].attempts) {
    if (Attempt& attempt = jobs_.attempt(running); attempt.devices[0] == id)
      estimator_.meter(attempt, before);
  }
}

void Scheduler::regroup() {
  ledger_.forgetClaims();
  std::unordered_map<const Eligibility*, int> sharers;
  jobs_.forEachBatch([&](Batch& batch) {
    batch.eligibility = ledger_.eligibility(batch.spec.needs);
    ++sharers[batch.eligibility.get()];
  });
  for (const auto& [shared, batches] : sharers) ledger_.claim(*shared, batches);
  news_ = true;
}

void Scheduler::propagate() {
  while (const JobTable::EndedBatch ended = jobs_.takeEnded()) {
    ledger_.claim(*ended.mapped().eligibility, -1);
    dispatcher_.forget(ended.mapped());
    tiers_.remove(ended.mapped());
  }
  for (const BatchId id : jobs_.takeChanged()) tiers_.reindex(world_.batches.at(id));
  news_ = true;
}

void Scheduler::check(const BatchSpec& spec) const {
  tiers_.check(spec.policy);
  if (const auto refusal = refusalOf(world_.fleet, spec.needs)) throw Error(*refusal);
}

void Scheduler::submit(Submission submission, std::span<const OpenAttempt> openAttempts) {
  Batch& batch = jobs_.add(std::move(submission));
  batch.eligibility = ledger_.eligibility(batch.spec.needs);
  ledger_.claim(*batch.eligibility, 1);
  tiers_.add(batch);
  if (!batch.held) estimator_.survey(batch);
  for (const OpenAttempt& open : openAttempts) {
    Attempt attempt{.id = open.id,
                    .job = open.job,
                    .variant = open.variant,
                    .slotNumber = open.slotNumber,
                    .started = open.started};
    for (const std::string& name : open.devices)
      attempt.devices.push_back(ledger_.findOrAdd(name, open.kind));
    Attempt& adopted = dispatcher_.occupy(std::move(attempt));
    if (open.cancelled) jobs_.stop(adopted, Outcome::Cancelled);
  }
  propagate();
}

void Scheduler::release(BatchId id, const std::function<void(BatchSpec&, std::span<Job>)>& revise) {
  if (!world_.batches.contains(id)) return;
  Batch& batch = jobs_.batch(id);
  const auto unfinished = [&](BatchId earlier) { return world_.batches.contains(earlier); };
  if (!batch.held || std::any_of(batch.spec.after.begin(), batch.spec.after.end(), unfinished)) return;
  if (revise) revise(batch.spec, batch.jobs);
  estimator_.survey(batch);
  jobs_.release(batch);
  propagate();
}

void Scheduler::attemptEnded(AttemptId id, AttemptResult result) {
  if (!world_.attempts.contains(id)) return;
  Attempt attempt = jobs_.close(id);
  Batch& batch = jobs_.batch(attempt.job.batch);
  // A job that finished its work just before the stop reached it has still finished.
  if (attempt.stopping && !result.succeeded()) result.outcome = *attempt.stopping;
  ledger_.takeBack(attempt.allocation());
  ledger_.noteTransfer(attempt.devices[0], result.fetched, result.fetching);
  estimator_.learn(batch, attempt, result);
  tiers_.of(batch).policy->attemptEnded(world_, attempt, result);
  warnOf(batch, attempt, result);

  const auto onward = migrations_.attemptEnded(attempt, result, estimator_.idleTimeOf(attempt, result));
  const JobState state = onward ? jobs_.sendOnward(batch, *onward) : jobs_.judge(attempt, result);
  if (state == JobState::Done) {
    for (const DeviceId device : jobs_.culpritsAfter(attempt)) blame(batch.id, device);
  }
  migrations_.jobSettled(attempt, result, state);
  jobs_.settle(attempt, result, state);
  propagate();
}

void Scheduler::warnOf(Batch& batch, const Attempt& attempt, const AttemptResult& result) {
  const std::string& device = world_.fleet[attempt.devices[0]].device.name;
  const auto once = [&](const std::string& topic, std::string text) {
    if (batch.warnedOf.insert(topic).second) effects_.emplace_back(effect::Notice{batch.id, std::move(text)});
  };
  if (result.layerMissing) {
    once("layer",
         fmt::format(
             "the OpenCL layer did not load in job {}, so it was not held to its device. Either it made "
             "no OpenCL call, or its libOpenCL has no layers: ocl-icd's has from 2.3",
             toString(attempt.job)));
  }
  if (!result.droppedFile.empty()) {
    once("dropped file",
         fmt::format("job {} wrote {} on {}, and that is lost: only what --output names comes back",
                     toString(attempt.job), printable(result.droppedFile, 200), device));
  }
  if (result.fault.empty() || result.outcome == Outcome::NotResumed || attempt.stopping) return;
  if (result.outcome == Outcome::Interrupted) {
    once("machine " + machineOf(device), fmt::format("job {} could not run on {}, and is queued again: {}",
                                                     toString(attempt.job), device, result.fault));
  } else {
    once("fault", fmt::format("job {} failed on {}: {}", toString(attempt.job), device, result.fault));
  }
}

void Scheduler::blame(BatchId batch, DeviceId device) {
  if (world_.fleet[device].setAside) return;
  ledger_.setAside(device);
  regroup();
  effects_.emplace_back(
      effect::Notice{batch, fmt::format("{0} is set aside: jobs that failed there succeeded elsewhere. "
                                        "'evenkeel devices resume {0}' brings it back",
                                        world_.fleet[device].device.name)});
}

void Scheduler::observePace(AttemptId id, const Pace& pace) {
  Attempt* attempt = jobs_.findAttempt(id);
  if (attempt == nullptr) return;
  if (estimator_.observePace(*attempt, pace)) regroup();
  news_ = news_ || world_.batches.at(attempt->job.batch).anyMovable;
}

void Scheduler::notSaved(AttemptId id, const std::string& cause) {
  if (Attempt* attempt = jobs_.findAttempt(id)) migrations_.notSaved(*attempt, cause);
  propagate();
}

void Scheduler::pin(JobId id, DeviceId device) {
  migrations_.pin(id, device);
  propagate();
}

void Scheduler::cancel(BatchId id) {
  if (world_.batches.contains(id)) jobs_.cancel(jobs_.batch(id));
  propagate();
}

void Scheduler::cancel(JobId id) {
  if (world_.batches.contains(id.batch)) jobs_.cancel(jobs_.batch(id.batch), id.number);
  propagate();
}

void Scheduler::cancelAfterFailure(BatchId id, BatchId failed) {
  if (world_.batches.contains(id)) jobs_.abandon(jobs_.batch(id), failed);
  propagate();
}

std::size_t Scheduler::retry(JobId id) {
  const std::size_t count = jobs_.retry(id);
  if (const Batch& batch = jobs_.batch(id.batch); batch.ready())
    tiers_.of(batch).policy->batchReady(batch.id);
  propagate();
  return count;
}

void Scheduler::dispatch() {
  dispatcher_.dispatch();
  news_ = false;
#ifdef EVENKEEL_CHECKED
  checkInvariants(world_, true);
#endif
}

}  // namespace evenkeel
