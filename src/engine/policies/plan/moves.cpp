#include "engine/policies/plan/moves.h"

#include <algorithm>
#include <cmath>

#include "engine/scheduler/forecast.h"
#include "engine/scheduler/move_estimates.h"

namespace evenkeel {
namespace {

/// After a move, a job must have at most this share of its time left.
constexpr double kClearlySooner = 0.8;
constexpr std::size_t kJobsSampled = 64;
constexpr std::size_t kBatchesSampled = 32;
/// A running job is handed over only if it loses that much less than any that waits.
constexpr double kClearlyFitter = 1.5;

bool wantsSpeed(const Batch& batch) { return batch.spec.objective == Objective::Time || batch.spec.deadline; }

/// A job stays twice as long after each move, so that none goes to and fro.
Seconds untilRested(const World& world, const Attempt& attempt) {
  const auto moves =
      static_cast<double>(world.batches.at(attempt.job.batch).moveState(attempt.job.number).segments.size());
  return costOfMove(world, attempt, attempt.devices[0]) * (std::exp2(std::min(moves, 10.0)) - 1) -
         attempt.age(world.now);
}

/// What a slow device would make of a job.
struct HeadStart {
  double speed = 0;  ///< Against the job's best kind.
  JobId job;
  std::optional<AttemptId> running;
};

class HeadStarts {
 public:
  HeadStarts(const World& world, const std::set<BatchId>& ready, const std::set<BatchId>& movable,
             DeviceId device)
      : world_(world), device_(device) {
    for (const BatchId id : ready) {
      if (waiting_.size() == kBatchesSampled) break;
      if (!world.batches.at(id).ready()) continue;
      waiting_.push_back(&world.batches.at(id));
      queue_ += queueTime(world, *waiting_.back());
    }
    for (const Batch* batch : waiting_) {
      if (!movable.contains(batch->id) || !usable(*batch) || !world.hasRoom(*batch, device)) continue;
      for (const JobNumber job : batch->waiting.firstFew(kJobsSampled)) weighWaiting(*batch, job);
    }
    std::size_t seen = 0;
    for (auto id = movable.begin(); id != movable.end() && seen < kJobsSampled && !waiting_.empty(); ++id) {
      const Batch& batch = world.batches.at(*id);
      for (const AttemptId attempt : batch.attempts) {
        if (usable(batch) && seen++ < kJobsSampled) weighRunning(batch, world.attempts.at(attempt));
      }
    }
  }

  HeadStart best;

 private:
  [[nodiscard]] bool usable(const Batch& batch) const {
    return wantsSpeed(batch) && !batch.spec.inOrder && batch.least().gpus == 1 &&
           batch.eligibility->poolOf(device_) != Eligibility::kNoPool;
  }

  [[nodiscard]] Seconds firstRoomIn(const Pool& pool) const {
    Seconds soonest = kForever;
    for (const DeviceId device : pool.devices) {
      for (const AttemptId id : world_.fleet[device].attempts)
        soonest = std::min(soonest, world_.remaining(world_.attempts.at(id)));
    }
    return soonest < kForever ? soonest : Seconds{0};
  }

  /// The job would be brought back for the end of the queue, and must by then have saved twice what that
  /// costs.
  [[nodiscard]] bool pays(Seconds fast, Seconds slow, Seconds firstRoom, Seconds cost) const {
    const Seconds stay = std::min(firstRoom + std::max(queue_ - fast, Seconds{0}), slow);
    return fast < slow * kClearlySooner && stay * (fast / slow) > 2 * cost;
  }

  void weighWaiting(const Batch& batch, JobNumber job) {
    if (!batch.movable(job) || !world_.accepts(batch, job, device_)) return;
    const std::vector<Prediction> times = world_.predict(batch, job);
    const auto fast = std::min_element(times.begin(), times.end(),
                                       [](const auto& a, const auto& b) { return a.median < b.median; });
    const Pool& pool = batch.pools()[fast - times.begin()];
    const Seconds slow = times[batch.eligibility->poolOf(device_)].median;
    if (fast->median / slow > best.speed &&
        pays(fast->median, slow, firstRoomIn(pool),
             costOfMove(world_, batch, std::nullopt, device_, pool.devices[0])))
      best = {fast->median / slow, {batch.id, job}};
  }

  void weighRunning(const Batch& batch, const Attempt& attempt) {
    const int pool = batch.eligibility->poolOf(attempt.devices[0]);
    const auto wantsItsPlace = [&](const Batch* other) {
      return other->eligibility->poolOf(attempt.devices[0]) != Eligibility::kNoPool;
    };
    if (pool == Eligibility::kNoPool || !freeToMove(world_, attempt) ||
        !batch.moveState(attempt.job.number).segments.empty() ||
        std::none_of(waiting_.begin(), waiting_.end(), wantsItsPlace))
      return;
    const std::vector<Seconds> left = remainingByPool(world_, attempt);
    const Seconds slow = left[batch.eligibility->poolOf(device_)];
    if (left[pool] / slow / kClearlyFitter > best.speed &&
        pays(left[pool], slow, Seconds{0}, 2 * costOfMove(world_, attempt, device_)))
      best = {left[pool] / slow / kClearlyFitter, attempt.job, attempt.id};
  }

  const World& world_;
  DeviceId device_;
  std::vector<const Batch*> waiting_;
  Seconds queue_{};
};

}  // namespace

std::optional<Guest> asGuest(const World& world, const Attempt& attempt) {
  const Batch& batch = world.batches.at(attempt.job.batch);
  const int own = batch.eligibility->poolOf(attempt.devices[0]);
  if (batch.pools().size() < 2 || own == Eligibility::kNoPool || !wantsSpeed(batch) ||
      !freeToMove(world, attempt))
    return std::nullopt;
  Guest guest{&attempt, {}, remainingByPool(world, attempt)};
  guest.here = guest.there[own];
  for (std::size_t pool = 0; pool < guest.there.size(); ++pool) {
    Seconds& time = guest.there[pool];
    time += costOfMove(world, attempt, batch.pools()[pool].devices[0]);
    if (!(time < guest.here * kClearlySooner)) time = kForever;
  }
  return *std::min_element(guest.there.begin(), guest.there.end()) < kForever ? std::optional(guest)
                                                                              : std::nullopt;
}

void bringBack(Round& round, const std::set<BatchId>& movable, const std::set<BatchId>& planned,
               std::size_t rivals) {
  const World& world = round.world();
  if (world.fleet.withFreeSlots().empty()) return;
  std::vector<Guest> guests;
  for (const auto& [id, attempt] : world.attempts) {
    if (!movable.contains(attempt.job.batch) || planned.contains(attempt.job.batch)) continue;
    if (auto guest = asGuest(world, attempt)) guests.push_back(std::move(*guest));
  }
  const auto need = [](const Guest& guest) {
    return std::pair(*std::min_element(guest.there.begin(), guest.there.end()), guest.attempt->id);
  };
  std::sort(guests.begin(), guests.end(), [&](const Guest& a, const Guest& b) { return need(a) > need(b); });
  for (const Guest& guest : guests) {
    const Batch& batch = world.batches.at(guest.attempt->job.batch);
    if (const Seconds rest = untilRested(world, *guest.attempt); rest > Seconds{0}) {
      round.wakeIn(rest);
      continue;
    }
    std::vector<std::pair<Seconds, DeviceId>> places;
    for (const DeviceId device : world.fleet.withFreeSlots()) {
      const int pool = batch.eligibility->poolOf(device);
      if (pool == Eligibility::kNoPool) continue;
      const Seconds time = guest.there[pool];
      if (time < kForever &&
          time * (1 + static_cast<double>(rivals) / batch.pools()[pool].lanes) < guest.here)
        places.emplace_back(time, device);
    }
    std::sort(places.begin(), places.end());
    for (const auto& [time, device] : places) {
      if (round.move(guest.attempt->id, device, "it ends sooner here, with the cost of moving")) break;
    }
  }
}

std::vector<BatchId> giveHeadStarts(Round& round, const std::set<BatchId>& ready,
                                    const std::set<BatchId>& movable) {
  const World& world = round.world();
  std::vector<BatchId> changed;
  std::set<KindId> useless;
  for (const DeviceId device : std::set(world.fleet.withFreeSlots())) {
    while (world.fleet.withFreeSlots().contains(device) && !useless.contains(world.fleet[device].kind)) {
      const HeadStart best = HeadStarts(world, ready, movable, device).best;
      const bool taken =
          best.running
              ? round.move(*best.running, device, "it loses least here, and makes room for a waiting job")
              : best.speed > 0 &&
                    round.propose(best.job, device, {.rule = "a head start, until a faster device has room"});
      taken ? changed.push_back(best.job.batch) : void(useless.insert(world.fleet[device].kind));
    }
  }
  return changed;
}

}  // namespace evenkeel
