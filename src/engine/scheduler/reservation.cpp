#include "engine/scheduler/reservation.h"

#include <algorithm>

#include "engine/scheduler/lanes.h"

namespace evenkeel {
namespace {

/// The soonest that the jobs in the way could be gone. Only jobs that the reservation does not bind
/// count: if gap fillers could move the time, a chain of them would move it for ever.
Instant earliestClearing(const World& world, const Reservation& reservation, const Needs& needs) {
  Instant latest = world.now;
  for (const DeviceId device : reservation.devices) {
    const DeviceState& state = world.fleet[device];
    std::vector<std::pair<Instant, int>> ends;
    int used = 0;
    for (const AttemptId id : state.attempts) {
      const Attempt& attempt = world.attempts.at(id);
      const bool filler =
          attempt.started >= reservation.batch->submitted && attempt.job.batch > reservation.batch->id;
      if (filler || attempt.holding.overbooked) continue;
      const Prediction& prediction = attempt.prediction;
      ends.emplace_back(attempt.started + (prediction.guess() ? Seconds{0} : prediction.low()),
                        attempt.holding.slots);
      used += attempt.holding.slots;
    }
    std::sort(ends.begin(), ends.end());
    for (std::size_t i = 0; i < ends.size() && used + needs.slots > state.device.slots;
         used -= ends[i++].second) {
      latest = std::max(latest, ends[i].first);
    }
  }
  return latest;
}

}  // namespace

std::optional<Reservation> reserveFor(const World& world, const Batch& batch) {
  const Needs& needs = batch.spec.needs;
  const JobNumber job = batch.nextJob();
  const std::optional<DeviceId> pin = world.fleet.find(batch.moveState(job).pinnedTo);
  const std::vector<Prediction> predictions = world.predict(batch, job);
  std::vector<Lane> lanes = lanesOf(world, batch);
  std::erase_if(lanes, [&](const Lane& lane) {
    const auto holdsIt = [&](const Reservation& other) {
      return std::count(other.devices.begin(), other.devices.end(), lane.device) > 0;
    };
    const bool elsewhere = pin && needs.gpus == 1 && lane.device != *pin;
    return elsewhere || !predictions[lane.pool].possible() || !world.accepts(batch, job, lane.device) ||
           std::any_of(world.reservations.begin(), world.reservations.end(), holdsIt);
  });
  const auto end = [&](const Lane& lane) { return lane.freeIn + predictions[lane.pool].mean(); };
  std::stable_sort(lanes.begin(), lanes.end(), [&](const Lane& a, const Lane& b) { return end(a) < end(b); });

  Reservation reservation{.batch = &batch};
  std::map<GangKey, std::vector<DeviceId>> gangs;
  for (const Lane& lane : lanes) {
    const Device& device = world.fleet[lane.device].device;
    std::vector<DeviceId> alone;
    std::vector<DeviceId>& gang =
        device.type == DeviceType::Gpu ? gangs[gangOf(world.fleet[lane.device])] : alone;
    if (std::count(gang.begin(), gang.end(), lane.device) == 0) gang.push_back(lane.device);
    if (device.type == DeviceType::Gpu && static_cast<int>(gang.size()) < needs.gpus) continue;
    reservation.devices = gang;
    reservation.from = earliestClearing(world, reservation, needs);
    return reservation;
  }
  return std::nullopt;
}

}  // namespace evenkeel
