// Moving jobs, as the coordinator sees it.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/domain/error.h"
#include "base/domain/text.h"
#include "base/system/clock.h"
#include "server/core.h"

namespace evenkeel {
namespace {

DeviceId emptiestMatch(const Fleet& fleet, const std::string& name) {
  const auto preference = [&](DeviceId id) {
    return std::tuple(fleet[id].online && !fleet[id].drained, fleet[id].device.slots - fleet[id].usedSlots);
  };
  const std::vector<DeviceId> devices = fleet.matching(name);
  return *std::max_element(devices.begin(), devices.end(),
                           [&](DeviceId a, DeviceId b) { return preference(a) < preference(b); });
}

}  // namespace

message::MoveProgress Core::move(const message::Move& request) {
  if (request.device.empty()) return moveProgress(request.job);
  recordOrRefuse();
  const JobState state = store_.job(request.job).state;
  if (state != JobState::Queued && state != JobState::Running)
    throw Error(fmt::format("job {} is {}, so it cannot be moved", toString(request.job), stateName(state)));
  scheduler_.pin(request.job, emptiestMatch(world().fleet, request.device));
  recordOrRefuse();
  return {"", false};
}

message::MoveProgress Core::moveProgress(JobId id) {
  const std::string name = "job " + toString(id);
  const JobRecord record = store_.job(id);
  if (record.state == JobState::Failed)
    throw Error(fmt::format("{} has failed; see 'evenkeel logs {}'", name, toString(id)));
  const auto live = world().batches.find(id.batch);
  if (live == world().batches.end() ||
      (record.state != JobState::Queued && record.state != JobState::Running))
    return {fmt::format("{} is {}", name, stateName(record.state))};
  const Batch& batch = live->second;
  const MoveState& moveState = batch.moveState(id.number);
  if (!moveState.fault.empty()) throw Error(moveState.fault);
  for (const AttemptId running : batch.attempts) {
    const Attempt& attempt = world().attempts.at(running);
    if (attempt.job != id) continue;
    const std::string& device = world().fleet[attempt.devices[0]].device.name;
    const bool settled =
        !attempt.pendingMove && !attempt.stopping && (attempt.pace || moveState.segments.empty());
    const bool arrived = settled && (device == moveState.pinnedTo || moveState.pinnedTo.empty());
    return {fmt::format("{} runs on {}", name, device), arrived};
  }
  return {fmt::format("{} waits for room on {}", name, moveState.pinnedTo), !dispatchDue_ || !pause_.empty()};
}

void Core::observe(const std::string& machine, const message::Paced& paced) {
  const Attempt* attempt = attemptOn(machine, paced.attempt);
  if (attempt == nullptr || !std::isfinite(paced.pace.rate + paced.pace.elapsed.count())) return;
  scheduler_.advanceTo(currentTime());
  scheduler_.observePace(paced.attempt, paced.pace);
  dispatchDue_ = dispatchDue_ || world().batches.at(attempt->job.batch).anyMovable;
}

void Core::observe(const std::string& machine, const message::NotSaved& refusal) {
  if (attemptOn(machine, refusal.attempt) != nullptr)
    scheduler_.notSaved(refusal.attempt, printable(refusal.cause, 500));
}

/// It queues behind the attempt's launch, which may still wait for the record.
void Core::absorb(const effect::Save& save) {
  if (const auto attempt = world().attempts.find(save.attempt); attempt != world().attempts.end())
    awaitingRecord_.push_back({hostName(attempt->second), message::Save{save.attempt}});
}

void Core::absorb(const effect::MoveStateChanged& changed) {
  changes_.emplace_back([this, changed] { store_.setMoveState(changed.job, changed.moveState); });
  syncDue_ = true;
  if (changed.obsolete)
    obsoleteCheckpoints_.push_back(home_.output(changed.job, *changed.obsolete, Stream::Checkpoint));
}

}  // namespace evenkeel
