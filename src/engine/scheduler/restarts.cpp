#include "engine/scheduler/restarts.h"

#include <algorithm>
#include <cmath>

#include "engine/scheduler/move_estimates.h"

namespace evenkeel {
namespace {

/// Afresh it must take at most this share of the time that it has left.
constexpr double kClearlySooner = 0.8;
constexpr int kMostRestarts = 2;
constexpr std::size_t kStragglersConsidered = 16;

/// A job that overruns here would overrun there too, so only the ratio of the kinds is trusted,
/// and less so where the other kind is less well known.
double cautiousRatio(const Prediction& there, const Prediction& here) {
  return there.median / here.median *
         std::exp(std::max(0.0, there.doubt - here.doubt) +
                  (there.runsOnKind == 0 && there.doubt > 0 ? 0.2 : 0));
}

std::vector<DeviceId> idleDevices(const World& world, const Batch& batch) {
  std::vector<DeviceId> idle;
  for (const DeviceId device : world.fleet.withFreeSlots()) {
    const bool usable =
        batch.eligibility->poolOf(device) != Eligibility::kNoPool && !world.reservedAgainst(batch, device);
    if (usable && (world.hasRoom(batch, device) || world.fleet[device].attempts.empty()))
      idle.push_back(device);
  }
  return idle;
}

}  // namespace

Restarts findRestarts(const World& world, const Batch& batch) {
  Restarts restarts;
  const bool savesEnergy = batch.spec.objective == Objective::Energy && !batch.spec.deadline;
  if (batch.pools().size() < 2 || batch.least().gpus > 1 || !batch.mayStartJobs() || savesEnergy ||
      batch.haltStatus)
    return restarts;
  std::vector<DeviceId> idle = idleDevices(world, batch);
  if (idle.empty()) return restarts;
  std::vector<std::pair<Seconds, AttemptId>> running;
  for (const AttemptId id : batch.attempts) {
    const Attempt& attempt = world.attempts.at(id);
    if (attempt.restartOn) std::erase(idle, *attempt.restartOn);
    if (!attempt.stopping && attempt.devices.size() == 1 && !batch.pausedJobs.contains(attempt.job.number) &&
        batch.job(attempt.job.number).restarts < kMostRestarts && !batch.movable(attempt.job.number) &&
        batch.moveState(attempt.job.number).pinnedTo.empty())
      running.emplace_back(world.remaining(attempt), id);
  }
  std::sort(running.rbegin(), running.rend());
  running.resize(std::min(running.size(), kStragglersConsidered));

  for (const auto& [remaining, id] : running) {
    const Attempt& attempt = world.attempts.at(id);
    const int pool = batch.eligibility->poolOf(attempt.devices[0]);
    if (pool == Eligibility::kNoPool) continue;
    const std::vector<Prediction> predictions = world.predict(batch, attempt.job.number);
    double least = kClearlySooner;
    std::optional<DeviceId> best;
    for (const DeviceId device : idle) {
      const double ratio = cautiousRatio(predictions[batch.eligibility->poolOf(device)], predictions[pool]);
      if (!(ratio < least) || !world.accepts(batch, attempt.job.number, device)) continue;
      if (!roomForMove(world, attempt, device)) continue;
      least = ratio;
      best = device;
    }
    const Seconds elapsed = attempt.age(world.now);
    if (best && (elapsed + remaining) * least < remaining * kClearlySooner) {
      restarts.moves.emplace_back(id, *best);
      std::erase(idle, *best);
    } else if (best) {
      restarts.recheckIn = std::min(restarts.recheckIn, std::max(remaining, elapsed / 4));
    }
  }
  return restarts;
}

}  // namespace evenkeel
