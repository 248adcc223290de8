#include "engine/scheduler/job_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/domain/limits.h"
#include "base/domain/pieces.h"
#include "base/domain/quantities.h"

namespace evenkeel {
namespace {

void leaveQueue(Batch& batch, JobNumber job) {
  if (batch.waiting.contains(job)) return batch.waiting.remove(job);
  batch.requeued.erase(std::find_if(batch.requeued.begin(), batch.requeued.end(),
                                    [&](const RequeuedJob& c) { return c.job == job; }));
}

/// Jobs that failed wherever they ran had a cause in common, which says nothing about that device.
bool failsWhereOthersSucceed(const Batch& batch, DeviceId device) {
  const auto flawless = [&](DeviceId other) { return !batch.devicesWithFailure.contains(other); };
  return !batch.devicesWithSuccess.contains(device) &&
         std::any_of(batch.devicesWithSuccess.begin(), batch.devicesWithSuccess.end(), flawless);
}

}  // namespace

Attempt* JobTable::findAttempt(AttemptId id) {
  const auto found = own_.attempts.find(id);
  return found == own_.attempts.end() ? nullptr : &found->second;
}

Attempt* JobTable::attemptOf(JobId job) {
  for (const AttemptId id : batch(job.batch).attempts) {
    if (attempt(id).job == job) return &attempt(id);
  }
  return nullptr;
}

void JobTable::forEachBatch(const std::function<void(Batch&)>& visit) {
  for (auto& [id, batch] : own_.batches) visit(batch);
}

Batch& JobTable::add(Submission submission) {
  const BatchId id = submission.id;
  Batch& batch = own_.batches[id];
  batch = {.id = id,
           .spec = std::move(submission.spec),
           .submitted = submission.submitted,
           .jobs = std::move(submission.jobs),
           .moveStates = std::move(submission.moveStates),
           .devicesWithSuccess = std::move(submission.devicesWithSuccess),
           .haltStatus = submission.haltStatus};
  if (batch.spec.needs.mayOverbook()) ++own_.batchesThatMayOverbook;
  for (const BatchId earlier : batch.spec.after) {
    if (!own_.batches.contains(earlier)) continue;
    batch.held = true;
    dependents_.emplace(earlier, id);
  }
  for (const Job& job : batch.jobs) {
    if (job.lastFailedOn) batch.devicesWithFailure.insert(*job.lastFailedOn);
  }
  batch.waiting.resize(batch.jobs.size());
  for (JobNumber job = 1; job <= batch.jobs.size(); ++job) {
    ++batch.counts.of(batch.job(job).state);
    batch.anyMovable = batch.anyMovable || batch.movable(job);
    if (batch.job(job).state == JobState::Queued) enqueue(batch, job);
  }
  changed_.insert(id);
  if (batch.counts.ended() == batch.jobs.size()) complete_.insert(id);
  return batch;
}

void JobTable::release(Batch& batch) {
  batch.held = false;
  changed_.insert(batch.id);
}

void JobTable::cut(Batch& batch, std::int64_t units) {
  const auto number = static_cast<JobNumber>(batch.jobs.size());
  const UnitRange range = batch.job(number).spec.range;
  if (!batch.waiting.contains(number) || units < 1 || units >= range.size() ||
      number == limits::kJobsPerBatch)
    return;
  batch.job(number).spec = pieceOf(batch.spec, {range.from, range.from + units}, number);
  batch.jobs.push_back({pieceOf(batch.spec, {range.from + units, range.to}, number + 1)});
  ++batch.counts.queued;
  batch.waiting.resize(batch.jobs.size());
  batch.waiting.append(number + 1);
  effects_.emplace_back(effect::Cut{{batch.id, number}, batch.job(number).spec, batch.jobs.back().spec});
}

void JobTable::bringForward(Batch& batch, JobNumber job) {
  if (!batch.waiting.contains(job)) return;
  batch.waiting.remove(job);
  batch.requeued.push_front({job});
  changed_.insert(batch.id);
}

void JobTable::setState(Batch& batch, JobNumber job, JobState state) {
  --batch.counts.of(batch.job(job).state);
  ++batch.counts.of(state);
  batch.job(job).state = state;
  changed_.insert(batch.id);
  if (state == JobState::Queued || state == JobState::Running) return;
  batch.failedOn.erase(job);
  own_.health.dismiss({batch.id, job});
  if (batch.counts.ended() == batch.jobs.size()) complete_.insert(batch.id);
}

void JobTable::enqueue(Batch& batch, JobNumber job) {
  const std::optional<DeviceId> device = batch.job(job).lastFailedOn;
  if (!device || (batch.job(job).failures == 0 && !failsWhereOthersSucceed(batch, *device)))
    return batch.moveState(job).empty() ? batch.waiting.append(job) : batch.requeued.push_back({job});
  batch.failedOn[job].push_back(*device);
  own_.health.failed(*device, {batch.id, job});
  batch.requeued.push_back({job});
}

Attempt& JobTable::open(Attempt attempt) {
  Batch& batch = this->batch(attempt.job.batch);
  if (attempt.holding.overbooked) batch.overbookedSlots[attempt.devices[0]] += attempt.holding.slots;
  batch.slotNumbers.resize(std::max<std::size_t>(batch.slotNumbers.size(), attempt.slotNumber));
  batch.slotNumbers[attempt.slotNumber - 1] = true;
  batch.attempts.insert(attempt.id);
  leaveQueue(batch, attempt.job.number);
  setState(batch, attempt.job.number, JobState::Running);
  const AttemptId id = attempt.id;
  return own_.attempts[id] = std::move(attempt);
}

void JobTable::stop(Attempt& attempt, Outcome outcome) {
  if (std::exchange(attempt.stopping, outcome) != outcome)
    effects_.emplace_back(effect::Stop{attempt.id, outcome});
}

Attempt JobTable::close(AttemptId id) {
  Attempt attempt = std::move(own_.attempts.extract(id).mapped());
  Batch& batch = this->batch(attempt.job.batch);
  if (attempt.holding.overbooked) batch.overbookedSlots[attempt.devices[0]] -= attempt.holding.slots;
  batch.slotNumbers[attempt.slotNumber - 1] = false;
  batch.attempts.erase(id);
  return attempt;
}

JobState JobTable::judge(const Attempt& attempt, const AttemptResult& result) {
  Batch& batch = this->batch(attempt.job.batch);
  const JobNumber number = attempt.job.number;
  Job& job = batch.job(number);
  if (result.succeeded()) {
    batch.devicesWithSuccess.insert(attempt.devices[0]);
    return JobState::Done;
  }
  const bool blameless = result.outcome == Outcome::Interrupted || result.outcome == Outcome::Restarted;
  if (result.outcome == Outcome::Cancelled || (blameless && batch.haltStatus)) return JobState::Cancelled;
  if (!blameless) {
    batch.devicesWithFailure.insert(attempt.devices[0]);
    if (result.outcome != Outcome::TimedOut) job.lastFailedOn = attempt.devices[0];
    if (++job.failures >= batch.spec.tries || batch.haltStatus) return JobState::Failed;
    batch.failedOn[number].push_back(attempt.devices[0]);
    // A timeout says that the device is slow for this job, not that it is broken.
    if (result.outcome != Outcome::TimedOut) own_.health.failed(attempt.devices[0], attempt.job);
  } else if (!result.fault.empty()) {
    // The machine could not run it, so another is asked first.
    std::vector<DeviceId>& tried = batch.failedOn[number];
    if (std::count(tried.begin(), tried.end(), attempt.devices[0]) == 0) tried.push_back(attempt.devices[0]);
  }
  if (result.outcome == Outcome::Restarted) {
    ++job.restarts;
    batch.requeued.push_front({number, attempt.restartOn, "it ends sooner started afresh here"});
  } else {
    batch.requeued.push_back({number});
  }
  return JobState::Queued;
}

JobState JobTable::sendOnward(Batch& batch, const RequeuedJob& onward) {
  if (batch.haltStatus) return JobState::Cancelled;
  batch.requeued.push_front(onward);
  changed_.insert(batch.id);
  return JobState::Queued;
}

void JobTable::settle(const Attempt& attempt, const AttemptResult& result, JobState state) {
  Batch& batch = this->batch(attempt.job.batch);
  setState(batch, attempt.job.number, state);
  const bool settled = state == JobState::Done || state == JobState::Failed;
  effects_.emplace_back(effect::AttemptClosed{attempt.id, attempt.job, result, settled});
  effects_.emplace_back(effect::JobChanged{attempt.job, state, batch.job(attempt.job.number).failures});
  if (settled) haltIfDue(batch, attempt.job, result.shellStatus());
}

void JobTable::haltIfDue(Batch& batch, JobId job, int jobStatus) {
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
  for (const AttemptId attempt : batch.attempts) stop(own_.attempts.at(attempt), Outcome::Cancelled);
}

void JobTable::cancelQueue(Batch& batch) {
  while (!batch.waiting.empty() || !batch.requeued.empty()) {
    const JobNumber job = batch.waiting.empty() ? batch.requeued.front().job : batch.waiting.first();
    leaveQueue(batch, job);
    setState(batch, job, JobState::Cancelled);
  }
  effects_.emplace_back(effect::QueueCancelled{batch.id, batch.haltStatus});
}

void JobTable::abandon(Batch& batch, BatchId failed) {
  effects_.emplace_back(effect::Notice{
      batch.id,
      fmt::format("batch {} is cancelled, because batch {} did not succeed", batch.id.value, failed.value)});
  cancelQueue(batch);
}

void JobTable::cancel(Batch& batch) {
  cancelQueue(batch);
  for (const AttemptId id : batch.attempts) stop(attempt(id), Outcome::Cancelled);
}

void JobTable::cancel(Batch& batch, JobNumber job) {
  if (Attempt* running = attemptOf({batch.id, job})) stop(*running, Outcome::Cancelled);
  if (batch.job(job).state != JobState::Queued) return;
  leaveQueue(batch, job);
  setState(batch, job, JobState::Cancelled);
  effects_.emplace_back(effect::JobChanged{{batch.id, job}, JobState::Cancelled, batch.job(job).failures});
}

std::size_t JobTable::retry(JobId id) {
  Batch& batch = own_.batches.at(id.batch);
  const JobNumber last = id.number == 0 ? static_cast<JobNumber>(batch.jobs.size()) : id.number;
  std::size_t count = 0;
  for (JobNumber number = std::max(id.number, 1U); number <= last; ++number) {
    Job& job = batch.job(number);
    if (job.state != JobState::Failed && job.state != JobState::Cancelled) continue;
    job.failures = 0;
    setState(batch, number, JobState::Queued);
    enqueue(batch, number);
    ++count;
  }
  if (count == 0) return 0;
  batch.haltStatus.reset();
  effects_.emplace_back(effect::Retried{id});
  return count;
}

JobTable::EndedBatch JobTable::takeEnded() {
  if (complete_.empty()) return {};
  EndedBatch node = own_.batches.extract(complete_.extract(complete_.begin()).value());
  const Batch& ended = node.mapped();
  changed_.erase(ended.id);
  const bool succeeded = ended.haltStatus ? *ended.haltStatus == 0 : ended.counts.done == ended.jobs.size();
  if (ended.spec.deadline && succeeded && now_ > ended.submitted + *ended.spec.deadline * (1 + 1e-9)) {
    const Seconds late = now_ - ended.submitted - *ended.spec.deadline;
    effects_.emplace_back(
        effect::Notice{ended.id, fmt::format("the batch ended {} after its deadline", toString(late))});
  }
  effects_.emplace_back(effect::BatchEnded{ended.id, now_, ended.counts});
  if (ended.spec.needs.mayOverbook()) --own_.batchesThatMayOverbook;
  tellDependents(ended.id, succeeded);
  return node;
}

void JobTable::tellDependents(BatchId ended, bool succeeded) {
  const auto unfinished = [&](BatchId earlier) { return own_.batches.contains(earlier); };
  for (auto link = dependents_.lower_bound(ended); link != dependents_.end() && link->first == ended;
       link = dependents_.erase(link)) {
    const auto dependent = own_.batches.find(link->second);
    if (dependent == own_.batches.end() || !dependent->second.held) continue;
    Batch& next = dependent->second;
    if (!succeeded) {
      abandon(next, ended);
    } else if (next.counts.queued > 0 &&
               std::none_of(next.spec.after.begin(), next.spec.after.end(), unfinished)) {
      effects_.emplace_back(effect::BatchUnblocked{next.id});
    }
  }
}

}  // namespace evenkeel
