// One round of starting jobs: policies propose, and the rules here decide.
#include <algorithm>
#include <numeric>

#include "base/domain/limits.h"
#include "base/domain/pieces.h"
#include "engine/scheduler/earliest_finish.h"
#include "engine/scheduler/move_estimates.h"
#include "engine/scheduler/reservation.h"
#include "engine/scheduler/restarts.h"
#include "engine/scheduler/scheduler.h"

namespace evenkeel {
namespace {

constexpr std::size_t kRequeuedJobsTried = 32;
constexpr std::size_t kMostReservations = 64;
constexpr std::size_t kOptionsRecorded = 6;
constexpr Seconds kShortestSleep{0.02};

}  // namespace

class Scheduler::Dispatch final : public Round {
 public:
  explicit Dispatch(Scheduler& scheduler) : scheduler_(scheduler), world_(scheduler.world_) {}

  void run() {
    reserve();
    for (const TierKey* key : scheduler_.tiersInTurn()) {
      Tier& tier = scheduler_.tiers_.at(*key);
      for (const BatchId id : tier.movable) wakeIn(scheduler_.evacuate(world_.batches.at(id)));
      placeRequeuedJobs(key->first);
      if (tier.ready.empty() && tier.movable.empty()) continue;
      tier.movable.empty() ? tier.policy->place(*this, tier.ready)
                           : tier.policy->placeAndMove(*this, tier.ready, tier.movable);
      // The policy saw the set as it was; those that have now started all their jobs leave it.
      for (const BatchId batch : std::exchange(touched_, {})) scheduler_.reindex(world_.batches.at(batch));
      served_.push_back(&tier);
    }
    useReservations();
    restartStragglers();
    for (const BatchId batch : touched_) scheduler_.reindex(world_.batches.at(batch));
  }

  [[nodiscard]] bool startedAny() const { return startedAny_; }
  [[nodiscard]] const World& world() const override { return world_; }

  bool propose(JobId id, DeviceId device, Reason reason) override {
    Batch& batch = world_.batches.at(id.batch);
    if (batch.held || batch.job(id.number).state != JobState::Queued) return false;
    if (!world_.hasRoom(batch, device) || !world_.accepts(batch, id.number, device)) return false;
    if (batch.waiting.contains(id.number) && world_.health.suspected(device, batch.id) &&
        hasOtherDevices(batch))
      return false;
    const std::vector<DeviceId> gang = world_.gangAround(batch, device);
    if (gang.empty()) return false;
    const std::vector<Prediction> predictions = world_.predict(batch, id.number);
    const int pool = batch.eligibility->poolOf(device);
    const Prediction& prediction = predictions[pool];
    if (!prediction.possible()) return false;
    const Reservation* reservation = world_.reservedAgainst(batch, device);
    if (reservation != nullptr && (prediction.guess() || world_.now + prediction.high() > reservation->from))
      return false;

    const auto freeSlot = std::find(batch.slotNumbers.begin(), batch.slotNumbers.end(), false);
    Attempt& attempt =
        scheduler_.occupy(batch, {.id = {scheduler_.lastAttempt_.value + 1},
                                  .job = id,
                                  .devices = gang,
                                  .variant = batch.pools()[pool].variant,
                                  .slotNumber = static_cast<int>(freeSlot - batch.slotNumbers.begin()) + 1,
                                  .started = world_.now,
                                  .prediction = prediction,
                                  .predictionRevision = world_.predictor->revision()});
    noteSituation(attempt, reason);
    describeOptions(batch, predictions, pool, reason);
    effect::Start start{attempt.id,         id,         gang,       attempt.variant,
                        attempt.slotNumber, world_.now, prediction, std::move(reason)};
    for (const Segment& segment : batch.moveState(id.number).segments)
      start.follows.push_back(segment.attempt);
    if (!start.follows.empty()) start.prediction.median = world_.remaining(attempt);
    scheduler_.effects_.emplace_back(std::move(start));
    touched_.insert(batch.id);
    startedAny_ = true;
    return true;
  }

  bool move(AttemptId id, DeviceId device, const char* rule) override {
    Attempt& attempt = world_.attempts.at(id);
    const Batch& batch = world_.batches.at(attempt.job.batch);
    if (!freeToMove(world_, attempt) || device == attempt.devices[0] ||
        !hasRoomForMove(world_, batch, device) || !world_.accepts(batch, attempt.job.number, device) ||
        world_.reservedAgainst(batch, device) != nullptr)
      return false;
    const Seconds there = remainingByPool(world_, attempt)[batch.eligibility->poolOf(device)];
    if (there == kForever) return false;
    scheduler_.startMove(attempt, {.to = device, .rule = rule, .timeThere = there});
    return true;
  }

  void cut(BatchId id, std::int64_t units) override {
    Batch& batch = world_.batches.at(id);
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
    scheduler_.effects_.emplace_back(
        effect::Cut{{id, number}, batch.job(number).spec, batch.jobs.back().spec});
  }

  void remember(const AbilityExample& example) override {
    scheduler_.recall(example);
    scheduler_.effects_.emplace_back(effect::LearnedAbility{example});
  }

  void wakeIn(Seconds delay) override {
    if (!(delay < kForever)) return;
    const Instant time = world_.now + std::max(delay, kShortestSleep);
    scheduler_.wakeTime_ = std::min(scheduler_.wakeTime_.value_or(time), time);
  }

  void warn(BatchId batch, std::string text) override {
    scheduler_.effects_.emplace_back(effect::Notice{batch, std::move(text)});
  }

  [[nodiscard]] std::vector<BatchId> batchesAhead() const override {
    std::vector<BatchId> ahead;
    for (const Tier* tier : served_) ahead.insert(ahead.end(), tier->ready.begin(), tier->ready.end());
    return ahead;
  }

 private:
  static bool hasOtherDevices(const Batch& batch) {
    return batch.pools().size() > 1 || batch.pools()[0].devices.size() > 1;
  }

  void noteSituation(Attempt& attempt, Reason& reason) const {
    constexpr double kWellKnown = 0.25;
    const DeviceState& state = world_.fleet[attempt.devices[0]];
    if (!state.load.sampled) return;
    const Situation situation = world_.situation(attempt.devices[0], attempt.prediction.shares);
    reason.yalbDelay = situation.yalbDelay;
    reason.neuroDelay = world_.delays.neuro(state.device.kind, situation);
    attempt.idleTime = (attempt.prediction.median - attempt.prediction.transfer) / attempt.prediction.delay;
    if (attempt.prediction.spread < kWellKnown) attempt.situation = situation;
  }

  /// Completes the reason with the chosen kind and its fastest rivals. A policy that fills in
  /// options gives one for each pool.
  void describeOptions(const Batch& batch, const std::vector<Prediction>& predictions, int chosen,
                       Reason& reason) const {
    reason.options.resize(predictions.size());
    for (std::size_t pool = 0; pool < predictions.size(); ++pool) {
      Reason::Option& option = reason.options[pool];
      option.kind = world_.fleet.kindName(batch.pools()[pool].kind);
      option.predicted = predictions[pool].median;
      option.delay = predictions[pool].delay;
      option.transfer = predictions[pool].transfer;
      option.energyLearned = predictions[pool].powerLearned;
      if (predictions[pool].power.value > 0) option.energy = predictions[pool].power * option.predicted;
    }
    std::swap(reason.options[0], reason.options[chosen]);
    std::stable_sort(reason.options.begin() + 1, reason.options.end(),
                     [](const auto& a, const auto& b) { return a.predicted < b.predicted; });
    std::erase_if(reason.options, [](const auto& option) { return !(option.predicted < kForever); });
    reason.options.resize(std::min(reason.options.size(), kOptionsRecorded));
  }

  /// Of the batches with the same needs, only the first gets a reservation.
  void reserve() {
    world_.reservations.clear();
    if (world_.batches.size() < 2 || world_.full()) return;
    std::set<const Eligibility*> served;
    for (const auto& [rank, id] : scheduler_.wide_) {
      const Batch& batch = world_.batches.at(id);
      if (static_cast<int>(batch.counts.running) >= batch.eligibility->mostAtOnce ||
          !served.insert(batch.eligibility.get()).second)
        continue;
      if (auto reservation = reserveFor(world_, batch))
        world_.reservations.push_back(std::move(*reservation));
      if (served.size() == kMostReservations) return;
    }
  }

  /// Whether a batch that its reservation holds back has jobs waiting for any of its devices.
  [[nodiscard]] bool contested(const Batch& wide) const {
    return std::any_of(world_.batches.begin(), world_.batches.end(), [&](const auto& entry) {
      const Batch& other = entry.second;
      const auto shared = [&](const Pool& pool) {
        return std::any_of(pool.devices.begin(), pool.devices.end(),
                           [&](DeviceId id) { return wide.eligibility->poolOf(id) != Eligibility::kNoPool; });
      };
      return other.rank() > wide.rank() && !other.held && other.counts.queued > 0 &&
             std::any_of(other.pools().begin(), other.pools().end(), shared);
    });
  }

  /// Room that others were kept out of is used once it is free, whatever the policy would rather wait for.
  void useReservations() {
    for (const Reservation& reservation : world_.reservations) {
      if (startedAny_) return;
      const Batch& batch = *reservation.batch;
      const JobNumber job = batch.nextJob();
      // Only its policy can say how much of a split's range to take.
      const bool uncut = batch.spec.split && job == batch.jobs.size();
      if (!uncut && batch.moveState(job).pinnedTo.empty() && world_.hasRoom(batch, reservation.devices[0]) &&
          contested(batch))
        propose({batch.id, job}, reservation.devices[0], {.rule = "its reservation came free"});
    }
  }

  void restartStragglers() {
    for (const BatchId id : scheduler_.restartable_) {
      const Restarts restarts = findRestarts(world_, world_.batches.at(id));
      wakeIn(restarts.recheckIn);
      for (const auto& [attempt, device] : restarts.moves) {
        world_.attempts.at(attempt).restartOn = device;
        scheduler_.stop(world_.attempts.at(attempt), Outcome::Restarted);
      }
    }
  }

  void placeRequeuedJobs(int rank) {
    const auto& returning = scheduler_.returning_;
    for (auto next = returning.lower_bound({rank, {}}); next != returning.end() && next->first == rank;
         ++next) {
      Batch& batch = world_.batches.at(next->second);
      for (std::size_t skipped = 0; skipped < std::min(batch.requeued.size(), kRequeuedJobsTried);) {
        const RequeuedJob requeuedJob = batch.requeued[skipped];
        if (!placeRequeuedJob(batch, requeuedJob)) ++skipped;
      }
    }
  }

  bool placeRequeuedJob(Batch& batch, const RequeuedJob& requeuedJob) {
    const JobId id{batch.id, requeuedJob.job};
    const MoveState& moveState = batch.moveState(requeuedJob.job);
    const auto pin = world_.fleet.find(moveState.pinnedTo);
    if (pin && world_.fleet[*pin].listed && !world_.fleet[*pin].drained) {
      Needs needs = batch.spec.needs;
      needs.on = {needs.gpus > 1 ? world_.fleet[*pin].device.kind : moveState.pinnedTo};
      const auto usual = std::exchange(batch.eligibility, scheduler_.eligibility(needs));
      const bool started =
          propose(id, *pin,
                  {.rule = moveState.fault.empty() ? "it was moved here by hand"
                                                   : "it is pinned here, after a move that failed"});
      batch.eligibility = usual;
      return started;
    }
    const char* rule = !moveState.segments.empty() ? "it goes on from its checkpoint, where it ends first"
                       : batch.failedOn.contains(requeuedJob.job)
                           ? "another try, by choice on a device where it has not failed"
                           : "another try, where it ends first";
    if (!moveState.pinnedTo.empty())
      scheduler_.changeMoveState(batch, requeuedJob.job,
                                 [](MoveState& changed) { changed.pinnedTo.clear(); });
    return (requeuedJob.restartOn && propose(id, *requeuedJob.restartOn, {.rule = requeuedJob.rule})) ||
           startWhereItEndsFirst(*this, batch, requeuedJob.job, batch.requeued.size() - 1, rule);
  }

  Scheduler& scheduler_;
  World& world_;
  std::set<BatchId> touched_;
  std::vector<const Tier*> served_;
  bool startedAny_ = false;
};

void Scheduler::dispatch() {
  wakeTime_.reset();
  // Once a wide job has started, the reservation passes on, which may free room for others.
  for (bool again = true; again;) {
    Dispatch round(*this);
    round.run();
    again = round.startedAny() && !world_.reservations.empty();
  }
}

}  // namespace evenkeel
