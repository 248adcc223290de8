// What the end of an attempt means for its job, its batch, its device and the learner.
#include <fmt/core.h>

#include <algorithm>

#include "base/domain/text.h"
#include "engine/scheduler/move_estimates.h"
#include "engine/scheduler/scheduler.h"

namespace evenkeel {
namespace {

void learnStagingTime(const World& world, Batch& batch, const Attempt& attempt, const AttemptResult& result) {
  const Machine& host = world.fleet.hostOf(attempt.devices[0]);
  if (!batch.spec.needs.staged || !host.remote() || !result.succeeded() ||
      !batch.moveState(attempt.job.number).segments.empty())
    return;
  const Seconds forInputs = host.timeToSend(static_cast<double>(result.fetched.value));
  const Seconds taken = world.now - attempt.started - result.elapsed - forInputs;
  Seconds& usual = batch.stagingTimes[world.fleet[attempt.devices[0]].machine];
  // A result that an outage held up must not count in full.
  usual += (std::clamp(taken, Seconds{0}, 2 * usual + Seconds{1}) - usual) / 3;
}

}  // namespace

void Scheduler::attemptEnded(AttemptId id, AttemptResult result) {
  auto node = world_.attempts.extract(id);
  if (node.empty()) return;
  Attempt& attempt = node.mapped();
  Batch& batch = world_.batches.at(attempt.job.batch);
  // A job that finished its work just before the stop reached it has still finished.
  if (attempt.stopping && !result.succeeded()) result.outcome = *attempt.stopping;
  vacate(batch, attempt);
  world_.fleet.editHostOf(attempt.devices[0]).noteTransfer(result.fetched, result.fetching);
  learnStagingTime(world_, batch, attempt, result);
  if (result.power.value == 0) result.power = meteredPower(attempt);
  if (!batch.moveState(attempt.job.number).segments.empty()) {
    learnFromSegments(batch, attempt, result);
  } else {
    learnFrom(batch, attempt, result);
    learnDelay(attempt, result);
  }
  tiers_.at(tierOf(batch)).policy->attemptEnded(world_, attempt, result);
  if (result.layerMissing && !std::exchange(batch.warnedOfLayer, true)) {
    effects_.emplace_back(effect::Notice{
        batch.id,
        fmt::format(
            "the OpenCL layer did not load in job {}, so it was not held to its device. Either it made "
            "no OpenCL call, or its libOpenCL has no layers: ocl-icd's has from 2.3",
            toString(attempt.job))});
  }

  if (!result.droppedFile.empty() && !std::exchange(batch.warnedOfDroppedFile, true)) {
    effects_.emplace_back(effect::Notice{
        batch.id, fmt::format("job {} wrote {} on {}, and that is lost: only what --output names comes back",
                              toString(attempt.job), printable(result.droppedFile, 200),
                              world_.fleet[attempt.devices[0]].device.name)});
  }

  const std::optional<RequeuedJob> onward = travel(batch, attempt, result);
  cancelMove(attempt);
  if (onward && !batch.haltStatus) batch.requeued.push_front(*onward);
  const JobState state = !onward            ? settle(batch, attempt, result)
                         : batch.haltStatus ? JobState::Cancelled
                                            : JobState::Queued;
  // A portable program may be mended before it is retried, and its checkpoint holds the old one.
  const bool mendable = batch.job(attempt.job.number).spec.portable && result.outcome != Outcome::NotResumed;
  if (state == JobState::Done ||
      (state == JobState::Failed && (mendable || !batch.movable(attempt.job.number))))
    changeMoveState(batch, attempt.job.number, [](MoveState& moveState) { moveState = {}; });
  setState(batch, attempt.job.number, state);
  const bool settled = state == JobState::Done || state == JobState::Failed;
  effects_.emplace_back(effect::AttemptClosed{id, attempt.job, result, settled});
  effects_.emplace_back(effect::JobChanged{attempt.job, state, batch.job(attempt.job.number).failures});
  if (settled) haltIfDue(batch, attempt.job, result.shellStatus());
  reindex(batch);
  endIfComplete(attempt.job.batch);
}

JobState Scheduler::settle(Batch& batch, const Attempt& attempt, const AttemptResult& result) {
  const JobNumber number = attempt.job.number;
  Job& job = batch.job(number);
  if (result.succeeded()) {
    for (const DeviceId device : world_.health.succeeded(attempt.devices[0], attempt.job))
      blame(batch.id, device);
    return JobState::Done;
  }
  const bool blameless = result.outcome == Outcome::Interrupted || result.outcome == Outcome::Restarted;
  if (result.outcome == Outcome::Cancelled || (blameless && batch.haltStatus)) return JobState::Cancelled;
  if (!blameless) {
    if (result.outcome != Outcome::TimedOut) job.lastFailedOn = attempt.devices[0];
    if (++job.failures >= batch.spec.tries || batch.haltStatus) return JobState::Failed;
    batch.failedOn[number].push_back(attempt.devices[0]);
    // A timeout says that the device is slow for this job, not that it is broken.
    if (result.outcome != Outcome::TimedOut) world_.health.failed(attempt.devices[0], attempt.job);
  }
  if (result.outcome == Outcome::Restarted) {
    ++job.restarts;
    batch.requeued.push_front({number, attempt.restartOn, "it ends sooner started afresh here"});
  } else {
    batch.requeued.push_back({number});
  }
  return JobState::Queued;
}

void Scheduler::learnFrom(const Batch& batch, const Attempt& attempt, const AttemptResult& result) {
  const bool stopped = result.outcome == Outcome::TimedOut || result.outcome == Outcome::Cancelled ||
                       result.outcome == Outcome::Restarted;
  if (!result.succeeded() && !(stopped && result.elapsed > Seconds{0})) return;
  const DeviceState& lead = world_.fleet[attempt.devices[0]];
  const auto otherKind = [&](DeviceId device) { return world_.fleet[device].kind != lead.kind; };
  if (std::any_of(attempt.devices.begin(), attempt.devices.end(), otherKind)) return;
  Command scratch;
  Example example{
      .id = newExampleId(),
      .command = batch.learnedCommand(attempt.job.number, attempt.variant, scratch),
      .kind = lead.device.kind,
      .width = attempt.width(),
      .elapsed = idleTimeOf(attempt, result) *
                 (result.compiling > Seconds{0} ? std::max(1 - result.compiling / result.elapsed, 0.01) : 1),
      .lowerBound = stopped,
      .power = result.power};
  if (result.cpuTime > Seconds{0} && example.elapsed > Seconds{0}) {
    const Seconds available = std::max(example.elapsed * attempt.holding.slots, result.cpuTime);
    example.shares = {(result.cpuTime - result.systemTime) / available, result.systemTime / available};
  }
  world_.predictor->learn(example);
  effects_.emplace_back(effect::Learned{std::move(example)});
}

void Scheduler::blame(BatchId batch, DeviceId device) {
  if (world_.fleet[device].setAside) return;
  world_.fleet.setAside(device, true);
  refreshEligibility();
  effects_.emplace_back(
      effect::Notice{batch, fmt::format("{0} is set aside: jobs that failed there succeeded elsewhere. "
                                        "'evenkeel devices resume {0}' brings it back",
                                        world_.fleet[device].device.name)});
}

void Scheduler::haltIfDue(Batch& batch, JobId job, int jobStatus) {
  if (batch.haltStatus) return;
  // Otherwise a command that never works would be tried on thousands of small pieces.
  constexpr std::uint32_t kHopelessPieces = 3;
  if (batch.spec.split && batch.counts.done == 0 && batch.counts.failed >= kHopelessPieces &&
      batch.counts.queued > 0) {
    batch.haltStatus = batch.counts.failed;
    effects_.emplace_back(effect::Notice{
        batch.id, "the first pieces have all failed, so no more start; 'evenkeel retry' goes on"});
    return cancelQueue(batch);
  }
  batch.haltStatus = haltStatus(batch.spec.halt, batch.counts, jobStatus);
  if (!batch.haltStatus) return;
  const bool now = batch.spec.halt.when == HaltRule::When::Now;
  effects_.emplace_back(
      effect::Notice{batch.id, fmt::format("--halt: job {} ended with status {}; {}", toString(job),
                                           jobStatus, now ? "stopping all jobs" : "starting no more jobs")});
  cancelQueue(batch);
  if (!now) return;
  for (const AttemptId attempt : batch.attempts) stop(world_.attempts.at(attempt), Outcome::Cancelled);
}

}  // namespace evenkeel
