// The life of batches and jobs. The files scheduler_*.cpp have the rest of the class, a topic each.
#include "engine/scheduler/scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "base/domain/error.h"
#include "base/domain/hash.h"
#include "base/domain/quantities.h"
#include "base/domain/random.h"
#include "engine/scheduler/move_estimates.h"

namespace evenkeel {
namespace {

constexpr std::size_t kSurveyed = 512;
constexpr std::size_t kIdleTiersKept = 32;
constexpr std::size_t kEligibilitiesShared = 32;

template <class Member>
void setMembership(std::set<Member>& set, const Member& member, bool belongs) {
  if (belongs) {
    set.insert(member);
  } else {
    set.erase(member);
  }
}

}  // namespace

void Scheduler::setInventory(const Inventory& inventory, const std::string& machine) {
  world_.fleet.update(inventory, machine);
  for (const Device& device : inventory.devices) world_.predictor->noteDevice(device);
  refreshEligibility();
}

void Scheduler::changeMachine(const std::string& name, const std::function<void(Machine&)>& change) {
  Machine& machine = world_.fleet.machine(name);
  change(machine);
  world_.fleet.setOnline(name, machine.online);
  refreshEligibility();
}

void Scheduler::recall(const AbilityExample& example) {
  world_.abilities.push_back(example);
  if (world_.abilities.size() > AbilityExample::kKept) world_.abilities.erase(world_.abilities.begin());
}

void Scheduler::setDrained(DeviceId device, bool drained) {
  world_.fleet.setDrained(device, drained);
  if (!drained) {
    world_.fleet.setAside(device, false);
    world_.health.pardon(device);
  }
  refreshEligibility();
}

void Scheduler::refreshEligibility() {
  ++world_.fleetRevision;
  regroup();
}

void Scheduler::regroup() {
  eligibilities_.clear();
  std::unordered_map<const Eligibility*, int> sharers;
  for (auto& [id, batch] : world_.batches) {
    batch.eligibility = eligibility(batch.spec.needs);
    ++sharers[batch.eligibility.get()];
  }
  world_.claims.clear();
  for (const auto& [shared, batches] : sharers) claim(*shared, batches);
}

void Scheduler::claim(const Eligibility& eligibility, int batches) {
  world_.claims.resize(world_.fleet.devices().size());
  for (const Pool& pool : eligibility.pools) {
    for (const DeviceId device : pool.devices) world_.claims[device.value] += batches;
  }
}

std::vector<const Scheduler::TierKey*> Scheduler::tiersInTurn() const {
  std::vector<const TierKey*> keys;
  keys.reserve(tiers_.size());
  for (const auto& [key, tier] : tiers_) keys.push_back(&key);
  const auto turn = [&](const TierKey* key) {
    const std::set<BatchId>& ready = tiers_.at(*key).ready;
    return std::tuple(key->first, ready.empty() ? BatchId{} : *ready.begin(), std::string_view(key->second));
  };
  std::sort(keys.begin(), keys.end(), [&](const TierKey* a, const TierKey* b) { return turn(a) < turn(b); });
  return keys;
}

std::shared_ptr<const Eligibility> Scheduler::eligibility(const Needs& needs) {
  for (const auto& [known, shared] : eligibilities_) {
    if (known == needs) return shared;
  }
  if (eligibilities_.size() == kEligibilitiesShared) eligibilities_.erase(eligibilities_.begin());
  return eligibilities_
      .emplace_back(needs, std::make_shared<Eligibility>(eligibilityFor(world_.fleet, needs)))
      .second;
}

void Scheduler::check(const BatchSpec& spec) const {
  makePolicy_(spec.policy);
  if (const auto refusal = refusalOf(world_.fleet, spec.needs)) throw Error(*refusal);
}

void Scheduler::submit(Submission submission, std::span<const OpenAttempt> openAttempts) {
  const BatchId id = submission.id;
  Batch& batch = world_.batches[id];
  batch = {.id = id,
           .spec = std::move(submission.spec),
           .submitted = submission.submitted,
           .jobs = std::move(submission.jobs),
           .moveStates = std::move(submission.moveStates),
           .haltStatus = submission.haltStatus};
  batch.eligibility = eligibility(batch.spec.needs);
  claim(*batch.eligibility, 1);
  if (batch.spec.needs.mayOverbook()) ++world_.batchesThatMayOverbook;
  Tier& tier = tiers_[tierOf(batch)];
  ++tier.members;
  if (!tier.policy) tier.policy = makePolicy_(batch.spec.policy);
  for (const BatchId earlier : batch.spec.after) {
    if (!world_.batches.contains(earlier)) continue;
    batch.held = true;
    dependents_.emplace(earlier, id);
  }

  batch.waiting.resize(batch.jobs.size());
  for (JobNumber job = 1; job <= batch.jobs.size(); ++job) {
    ++batch.counts.of(batch.job(job).state);
    batch.anyMovable = batch.anyMovable || batch.movable(job);
    if (batch.job(job).state == JobState::Queued) enqueue(batch, job);
  }
  for (const OpenAttempt& openAttempt : openAttempts) {
    Attempt attempt{.id = openAttempt.id,
                    .job = openAttempt.job,
                    .variant = openAttempt.variant,
                    .slotNumber = openAttempt.slotNumber,
                    .started = openAttempt.started};
    for (const std::string& name : openAttempt.devices)
      attempt.devices.push_back(world_.fleet.findOrAdd(name, openAttempt.kind));
    Attempt& adopted = occupy(batch, std::move(attempt));
    if (openAttempt.cancelled) stop(adopted, Outcome::Cancelled);
  }
  if (!batch.held) survey(batch);
  reindex(batch);
  endIfComplete(id);
}

void Scheduler::reviseJobs(BatchId batch,
                           const std::function<void(BatchSpec&, std::span<JobSpec* const>)>& revise) {
  const auto found = world_.batches.find(batch);
  if (found == world_.batches.end()) return;
  std::vector<JobSpec*> jobs;
  for (Job& job : found->second.jobs) jobs.push_back(&job.spec);
  revise(found->second.spec, jobs);
  survey(found->second);
}

void Scheduler::survey(const Batch& batch) {
  if (batch.spec.split) return;
  std::set<std::pair<int, int>> forms;
  for (const Pool& pool : batch.pools()) forms.emplace(pool.variant, pool.width);
  // A regular stride could step over whole columns of a ::: product.
  Random random(batch.jobs.size());
  std::vector<Question> sample;
  std::deque<Command> scratch;
  for (std::size_t i = 0; i < std::min(batch.jobs.size(), kSurveyed); ++i) {
    const auto job =
        static_cast<JobNumber>(1 + (batch.jobs.size() <= kSurveyed ? i : random.below(batch.jobs.size())));
    for (const auto& [variant, width] : forms)
      sample.push_back({{batch.id, job}, &batch.learnedCommand(job, variant, scratch.emplace_back()), width});
  }
  world_.predictor->survey(sample);
}

void Scheduler::reindex(const Batch& batch) {
  const Rank rank = batch.rank();
  Tier& tier = tiers_.at(tierOf(batch));
  if (batch.ready() && !tier.ready.contains(batch.id)) tier.policy->batchReady(batch.id);
  setMembership(tier.ready, batch.id, batch.ready());
  setMembership(tier.movable, batch.id, batch.anyMovable && batch.counts.ended() < batch.jobs.size());
  setMembership(wide_, rank, batch.spec.needs.wide() && !batch.held && batch.counts.queued > 0);
  setMembership(returning_, rank, !batch.requeued.empty());
  setMembership(restartable_, batch.id, batch.spec.restartable && batch.counts.ended() < batch.jobs.size());
}

void Scheduler::setState(Batch& batch, JobNumber job, JobState state) {
  --batch.counts.of(batch.job(job).state);
  ++batch.counts.of(state);
  batch.job(job).state = state;
  if (state == JobState::Queued || state == JobState::Running) return;
  batch.failedOn.erase(job);
  world_.health.dismiss({batch.id, job});
}

void Scheduler::enqueue(Batch& batch, JobNumber job) {
  const std::optional<DeviceId> device = batch.job(job).lastFailedOn;
  if (!device)
    return batch.moveState(job).empty() ? batch.waiting.append(job) : batch.requeued.push_back({job});
  batch.failedOn[job].push_back(*device);
  world_.health.failed(*device, {batch.id, job});
  batch.requeued.push_back({job});
}

void Scheduler::leaveQueue(Batch& batch, JobNumber job) {
  if (batch.waiting.contains(job)) return batch.waiting.remove(job);
  batch.requeued.erase(std::find_if(batch.requeued.begin(), batch.requeued.end(),
                                    [&](const RequeuedJob& c) { return c.job == job; }));
}

Attempt& Scheduler::occupy(Batch& batch, Attempt attempt) {
  const Needs& needs = batch.spec.needs;
  const Device& device = world_.fleet[attempt.devices[0]].device;
  attempt.holding = {needs.slots, batch.eligibility->overbooks && device.type == DeviceType::Cpu,
                     memoryNeededOn(device, needs)};
  for (const DeviceId id : attempt.devices) world_.fleet.acquire(id, attempt.id, attempt.holding);
  if (attempt.holding.overbooked) batch.overbookedSlots[attempt.devices[0]] += needs.slots;
  Machine& host = world_.fleet.editHostOf(attempt.devices[0]);
  host.usedMemory += needs.memory;
  if (const auto& files = batch.job(attempt.job.number).spec.staged; files && host.remote())
    host.receive(*files);
  batch.slotNumbers.resize(std::max<std::size_t>(batch.slotNumbers.size(), attempt.slotNumber));
  batch.slotNumbers[attempt.slotNumber - 1] = true;
  batch.attempts.insert(attempt.id);
  leaveQueue(batch, attempt.job.number);
  setState(batch, attempt.job.number, JobState::Running);
  attempt.headStart = segmentsTimeOn(world_, attempt, device.kind);
  continueAfter(attempt.id);
  return world_.attempts[attempt.id] = attempt;
}

void Scheduler::vacate(Batch& batch, const Attempt& attempt) {
  for (const DeviceId id : attempt.devices) world_.fleet.release(id, attempt.id, attempt.holding);
  if (attempt.holding.overbooked) batch.overbookedSlots[attempt.devices[0]] -= attempt.holding.slots;
  world_.fleet.editHostOf(attempt.devices[0]).usedMemory -= batch.spec.needs.memory;
  batch.slotNumbers[attempt.slotNumber - 1] = false;
  batch.attempts.erase(attempt.id);
}

void Scheduler::stop(Attempt& attempt, Outcome outcome) {
  if (std::exchange(attempt.stopping, outcome) != outcome)
    effects_.emplace_back(effect::Stop{attempt.id, outcome});
}

void Scheduler::cancelQueue(Batch& batch) {
  while (!batch.waiting.empty() || !batch.requeued.empty()) {
    const JobNumber job = batch.waiting.empty() ? batch.requeued.front().job : batch.waiting.first();
    leaveQueue(batch, job);
    setState(batch, job, JobState::Cancelled);
  }
  effects_.emplace_back(effect::QueueCancelled{batch.id, batch.haltStatus});
  reindex(batch);
}

void Scheduler::abandon(Batch& batch, BatchId failed) {
  effects_.emplace_back(effect::Notice{
      batch.id,
      fmt::format("batch {} is cancelled, because batch {} did not succeed", batch.id.value, failed.value)});
  cancelQueue(batch);
}

void Scheduler::cancelAfterFailure(BatchId id, BatchId failed) {
  if (const auto found = world_.batches.find(id); found != world_.batches.end())
    abandon(found->second, failed);
  endIfComplete(id);
}

void Scheduler::cancel(BatchId id) {
  const auto found = world_.batches.find(id);
  if (found == world_.batches.end()) return;
  cancelQueue(found->second);
  for (const AttemptId attempt : found->second.attempts)
    stop(world_.attempts.at(attempt), Outcome::Cancelled);
  endIfComplete(id);
}

void Scheduler::cancel(JobId id) {
  const auto found = world_.batches.find(id.batch);
  if (found == world_.batches.end()) return;
  Batch& batch = found->second;
  for (const AttemptId attempt : batch.attempts) {
    if (world_.attempts.at(attempt).job == id) stop(world_.attempts.at(attempt), Outcome::Cancelled);
  }
  if (batch.job(id.number).state != JobState::Queued) return;
  leaveQueue(batch, id.number);
  setState(batch, id.number, JobState::Cancelled);
  effects_.emplace_back(effect::JobChanged{id, JobState::Cancelled, batch.job(id.number).failures});
  reindex(batch);
  endIfComplete(id.batch);
}

std::size_t Scheduler::retry(JobId id) {
  Batch& batch = world_.batches.at(id.batch);
  const JobNumber last = id.number == 0 ? static_cast<JobNumber>(batch.jobs.size()) : id.number;
  std::size_t count = 0;
  for (JobNumber number = std::max(id.number, 1U); number <= last; ++number) {
    Job& job = batch.job(number);
    if (job.state != JobState::Failed && job.state != JobState::Cancelled) continue;
    job.failures = 0;
    setState(batch, number, JobState::Queued);
    enqueue(batch, number);
    effects_.emplace_back(effect::JobChanged{{batch.id, number}, JobState::Queued, 0});
    ++count;
  }
  if (count > 0) batch.haltStatus.reset();
  if (batch.ready()) tiers_.at(tierOf(batch)).policy->batchReady(batch.id);
  reindex(batch);
  return count;
}

void Scheduler::endIfComplete(BatchId id) {
  // A list rather than recursion, as a failure can cancel a chain of any length.
  for (std::vector<BatchId> candidates{id}; !candidates.empty();) {
    const auto found = world_.batches.find(candidates.back());
    candidates.pop_back();
    if (found == world_.batches.end() || found->second.counts.ended() < found->second.jobs.size()) continue;
    std::erase_if(world_.reservations, [&](const Reservation& r) { return r.batch == &found->second; });
    const Batch ended = std::move(world_.batches.extract(found).mapped());
    const bool succeeded = ended.haltStatus ? *ended.haltStatus == 0 : ended.counts.done == ended.jobs.size();
    if (ended.spec.deadline && succeeded &&
        world_.now > ended.submitted + *ended.spec.deadline * (1 + 1e-9)) {
      const Seconds late = world_.now - ended.submitted - *ended.spec.deadline;
      effects_.emplace_back(
          effect::Notice{ended.id, fmt::format("the batch ended {} after its deadline", toString(late))});
    }
    effects_.emplace_back(effect::BatchEnded{ended.id, world_.now, succeeded});
    claim(*ended.eligibility, -1);
    if (ended.spec.needs.mayOverbook()) --world_.batchesThatMayOverbook;
    Tier& tier = tiers_.at(tierOf(ended));
    tier.movable.erase(ended.id);
    tier.policy->batchEnded(ended.id);
    // An idle tier is kept where it can be, as a round-robin must remember whose turn it is.
    if (--tier.members == 0 && tiers_.size() > kIdleTiersKept) tiers_.erase(tierOf(ended));

    for (auto link = dependents_.lower_bound(ended.id); link != dependents_.end() && link->first == ended.id;
         link = dependents_.erase(link)) {
      const auto dependent = world_.batches.find(link->second);
      if (dependent == world_.batches.end() || !dependent->second.held) continue;
      Batch& next = dependent->second;
      const auto unfinished = [&](BatchId earlier) { return world_.batches.contains(earlier); };
      if (!succeeded) {
        abandon(next, ended.id);
        candidates.push_back(next.id);
      } else if (std::none_of(next.spec.after.begin(), next.spec.after.end(), unfinished)) {
        next.held = false;
        effects_.emplace_back(effect::BatchReleased{next.id});
        reindex(next);
      }
    }
  }
}

}  // namespace evenkeel
