#include "engine/scheduler/migrations.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/domain/error.h"
#include "engine/scheduler/move_estimates.h"

namespace evenkeel {
namespace {

constexpr int kMostFailedMoves = 3;
/// A job that is killed this soon after resuming is taken to have been caught by the move.
constexpr Seconds kSettlingTime{5};
constexpr Seconds kLeavingTime{60};
constexpr int kKilledStatus = 128 + 9;

std::optional<AttemptId> checkpointOf(const MoveState& moveState) {
  return moveState.segments.empty() ? std::nullopt : std::optional(moveState.segments.back().attempt);
}

}  // namespace

void Migrations::changeMoveState(Batch& batch, JobNumber job, const std::function<void(MoveState&)>& change) {
  MoveState moveState = batch.moveState(job);
  const std::optional<AttemptId> before = checkpointOf(moveState);
  change(moveState);
  if (batch.moveStates.erase(job) == 0 && moveState.empty()) return;
  if (!moveState.empty()) batch.moveStates[job] = moveState;
  effects_.emplace_back(effect::MoveStateChanged{
      {batch.id, job}, moveState, before == checkpointOf(moveState) ? std::nullopt : before});
}

void Migrations::pin(JobId id, DeviceId device) {
  Batch& batch = jobs_.batch(id.batch);
  const DeviceState& state = world_.fleet[device];
  const std::string& name = state.device.name;
  Attempt* attempt = jobs_.attemptOf(id);
  const bool elsewhere = attempt != nullptr && attempt->devices[0] != device;
  if (elsewhere && !batch.movable(id.number) && !batch.spec.restartable) {
    throw Error(
        fmt::format("job {} cannot be moved, and runs on. That takes a command that is only a program from "
                    "'evenkeel cc', or --checkpoint-signal, or --restartable",
                    toString(id)));
  }
  Needs scratch;
  Needs needs = batch.needsOf(id.number, scratch);
  if (state.device.type == DeviceType::Cpu && !needs.gpusOnly) needs.gpus = 1;
  needs.on = {needs.gpus > 1 ? state.device.kind : name};
  if (const auto refusal = refusalOf(world_.fleet, needs)) throw Error(*refusal);
  if (!state.online || state.drained) throw Error(name + (state.drained ? " is drained" : " is offline"));
  if (const Machine& host = world_.fleet.hostOf(device);
      host.remote() && !needs.staged && !host.sharedFolders.contains(needs.folder)) {
    throw Error(fmt::format("{} does not share the folder {}; a job needs --input or --output to go there",
                            host.name, needs.folder));
  }
  if (needs.gpus > 1 && ledger_.eligibility(needs)->poolOf(device) == Eligibility::kNoPool)
    throw Error(fmt::format("the job needs {} GPUs, and {} has too few of its kind in use beside it",
                            needs.gpus, name));
  changeMoveState(batch, id.number, [&](MoveState& moveState) {
    moveState.pinnedTo = name;
    moveState.fault.clear();
  });
  batch.failedOn.erase(id.number);
  if (attempt != nullptr) attempt->stuck = false;
  if (elsewhere && !batch.movable(id.number) && !attempt->stopping) jobs_.stop(*attempt, Outcome::Restarted);
  jobs_.bringForward(batch, id.number);
}

void Migrations::unpin(Batch& batch, JobNumber job) {
  changeMoveState(batch, job, [](MoveState& moveState) { moveState.pinnedTo.clear(); });
}

void Migrations::startMove(Attempt& attempt, PendingMove pendingMove) {
  if (pendingMove.to && attempt.devices.size() == 1)
    pendingMove.kept = roomForMove(world_, attempt, *pendingMove.to);
  if (pendingMove.kept) ledger_.keep(*pendingMove.to, attempt.id, *pendingMove.kept);
  attempt.pendingMove = pendingMove;
  effects_.emplace_back(effect::Save{attempt.id});
}

void Migrations::cancelMove(Attempt& attempt) {
  if (const auto pendingMove = std::exchange(attempt.pendingMove, std::nullopt);
      pendingMove && pendingMove->kept)
    ledger_.giveUp(*pendingMove->to, attempt.id, *pendingMove->kept);
}

Seconds Migrations::evacuate(Batch& batch) {
  Seconds soonest = kForever;
  for (const AttemptId id : batch.attempts) {
    Attempt& attempt = jobs_.attempt(id);
    if (!batch.movable(attempt.job.number) || attempt.pendingMove || attempt.stopping || attempt.stuck)
      continue;
    const DeviceId here = attempt.devices[0];
    const std::string& pin = batch.moveState(attempt.job.number).pinnedTo;
    const Instant leaves = world_.fleet.hostOf(here).leaves;
    const Seconds untilLeaving = leaves == Instant{kForever}
                                     ? kForever
                                     : leaves - world_.now -
                                           std::min(kLeavingTime + 3 * costOfMove(world_, attempt, here),
                                                    (leaves - attempt.started) / 3);
    if (!pin.empty() && pin != world_.fleet[here].device.name) {
      startMove(attempt, {world_.fleet.find(pin)});
    } else if (untilLeaving <= Seconds{0} || (world_.fleet[here].drained && !batch.pools().empty())) {
      unpin(batch, attempt.job.number);
      startMove(attempt, {});
    } else {
      soonest = std::min(soonest, untilLeaving);
    }
  }
  return soonest;
}

void Migrations::notSaved(Attempt& attempt, const std::string& cause) {
  cancelMove(attempt);
  attempt.stuck = true;
  const std::string fault =
      fmt::format("job {} was not moved, and runs on: {}", toString(attempt.job), cause);
  changeMoveState(jobs_.batch(attempt.job.batch), attempt.job.number, [&](MoveState& moveState) {
    moveState.pinnedTo.clear();
    moveState.fault = fault;
  });
  effects_.emplace_back(effect::Notice{attempt.job.batch, fault});
}

std::optional<RequeuedJob> Migrations::attemptEnded(Attempt& attempt, AttemptResult& result, Seconds worked) {
  const std::optional<RequeuedJob> onward = nextStop(jobs_.batch(attempt.job.batch), attempt, result, worked);
  cancelMove(attempt);
  return onward;
}

void Migrations::jobSettled(const Attempt& attempt, const AttemptResult& result, JobState state) {
  Batch& batch = jobs_.batch(attempt.job.batch);
  // A portable program may be mended before it is retried, and its checkpoint holds the old one.
  const bool mendable = batch.job(attempt.job.number).spec.portable && result.outcome != Outcome::NotResumed;
  if (state == JobState::Done ||
      (state == JobState::Failed && (mendable || !batch.movable(attempt.job.number))))
    changeMoveState(batch, attempt.job.number, [](MoveState& moveState) { moveState = {}; });
}

std::optional<RequeuedJob> Migrations::nextStop(Batch& batch, const Attempt& attempt, AttemptResult& result,
                                                Seconds worked) {
  const JobNumber job = attempt.job.number;
  const PendingMove pendingMove = attempt.pendingMove.value_or(PendingMove{});
  if (result.outcome == Outcome::NotResumed) return turnBack(batch, attempt, result);
  if (result.outcome == Outcome::Moved) {
    changeMoveState(batch, job, [&](MoveState& moveState) {
      moveState = {segmentsWith(world_, attempt, worked, result.counted), moveState.pinnedTo};
    });
    return RequeuedJob{job, pendingMove.to, pendingMove.rule};
  }
  if (!batch.moveState(job).segments.empty() && !result.succeeded())
    changeMoveState(batch, job, [](MoveState& moveState) { moveState.used = true; });
  const bool died =
      !result.succeeded() && (result.outcome == Outcome::Exited || result.outcome == Outcome::Signalled);
  const bool justResumed = !batch.moveState(job).segments.empty() && result.elapsed < kSettlingTime;
  const bool caught = attempt.pendingMove || (justResumed && result.shellStatus() == kKilledStatus);
  if (died && justResumed && !caught && !batch.job(job).spec.portable &&
      batch.moveState(job).failedMoves == 0 &&
      batch.moveState(job).segments.back().device != world_.fleet[attempt.devices[0]].device.name) {
    result.outcome = Outcome::NotResumed;
    result.fault = fmt::format("it exited at once, with {}", result.exitCode);
    return turnBack(batch, attempt, result);
  }
  if (!died || !caught || batch.moveState(job).failedMoves >= kMostFailedMoves) return std::nullopt;
  result.outcome = Outcome::Interrupted;
  const std::string text = fmt::format(
      "job {} died while it was being moved, so it {}", toString(attempt.job),
      batch.moveState(job).segments.empty() ? "starts afresh" : "goes on from its last checkpoint");
  changeMoveState(batch, job, [&](MoveState& moveState) {
    ++moveState.failedMoves;
    moveState.fault = text;
  });
  effects_.emplace_back(effect::Notice{batch.id, text});
  return RequeuedJob{job};
}

/// It goes back to where its checkpoint was made. If it fails there too, only a checkpoint that is itself at
/// fault is given up: the cause may pass, as with a folder that is not mounted yet.
std::optional<RequeuedJob> Migrations::turnBack(Batch& batch, const Attempt& attempt,
                                                const AttemptResult& result) {
  const JobNumber job = attempt.job.number;
  const std::string& here = world_.fleet[attempt.devices[0]].device.name;
  const MoveState before = batch.moveState(job);
  const std::string origin = before.segments.empty() ? here : before.segments.back().device;
  const bool goesBack = origin != here && before.failedMoves < kMostFailedMoves;
  const bool afresh = !goesBack && (result.checkpointSpoilt || before.segments.empty());
  const std::string sequel = goesBack ? "goes back to " + origin
                             : afresh ? "starts afresh"
                                      : "has failed, and keeps its checkpoint for 'evenkeel retry'";
  const std::string text = fmt::format("job {} did not resume on {}, so it {}: {}", toString(attempt.job),
                                       here, sequel, result.fault);
  const std::optional<DeviceId> home = world_.fleet.find(origin);
  const bool waitsForHome = goesBack && home && world_.fleet[*home].online && !world_.fleet[*home].drained;
  changeMoveState(batch, job, [&](MoveState& moveState) {
    moveState = {afresh ? std::vector<Segment>{} : before.segments, waitsForHome ? origin : "",
                 goesBack ? before.failedMoves + 1 : 0, text, !afresh && before.used};
  });
  effects_.emplace_back(effect::Notice{batch.id, text});
  return goesBack || afresh ? std::optional(RequeuedJob{job}) : std::nullopt;
}

}  // namespace evenkeel
