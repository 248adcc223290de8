#include "engine/scheduler/reservation.h"

#include <algorithm>

#include "engine/scheduler/lanes.h"
#include "engine/scheduler/sizing.h"

namespace evenkeel {
namespace {

/// The soonest that the jobs in the way could be gone. Only jobs that the reservation does not bind
/// count: if gap fillers could move the time, a chain of them would move it for ever.
Instant earliestClearing(const World& world, const Reservation& reservation) {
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
                        attempt.holdingOn(device).slots);
      used += attempt.holdingOn(device).slots;
    }
    std::sort(ends.begin(), ends.end());
    for (std::size_t i = 0; i < ends.size() && used + reservation.footprint.slots > state.device.slots;
         used -= ends[i++].second) {
      latest = std::max(latest, ends[i].first);
    }
  }
  return latest;
}

/// Whether it takes one slot, and no more than that slot's share of memory.
bool narrow(const Fleet& fleet, DeviceId id, const Footprint& footprint) {
  const Device& device = fleet[id].device;
  const Machine& host = fleet.hostOf(id);
  const auto withinShare = [](Bytes taken, Bytes all, int slots) {
    return all.value == 0 || taken.value <= all.value / static_cast<std::uint64_t>(std::max(slots, 1));
  };
  return footprint.width() == 1 && (footprint.otherCpus == 0 || footprint.cpusLearned) &&
         withinShare(memoryOn(device, footprint), device.memory, device.slots) &&
         withinShare(footprint.memory, host.memory, std::max(host.cpuSlots, device.slots));
}

}  // namespace

std::optional<Reservation> reserveFor(const World& world, const Batch& batch) {
  const JobNumber job = batch.nextJob();
  const std::optional<DeviceId> pin = world.fleet.find(batch.moveState(job).pinnedTo);
  const std::vector<Prediction> predictions = world.predict(batch, job);
  const Sizing sizing(world, batch, job);
  std::vector<Footprint> footprints;
  std::vector<Lane> lanes;
  for (const Pool& pool : batch.pools()) {
    footprints.push_back(sizing.on(pool.devices[0], predictions[footprints.size()]));
    for (const DeviceId device : pool.devices) addLanes(world, batch, device, footprints.back(), lanes);
  }
  std::erase_if(lanes, [&](const Lane& lane) {
    const auto holdsIt = [&](const Reservation& other) {
      return std::count(other.devices.begin(), other.devices.end(), lane.device) > 0;
    };
    const bool elsewhere = pin && footprints[lane.pool].cards == 1 && lane.device != *pin;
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
    const Footprint& footprint = footprints[lane.pool];
    if (static_cast<int>(gang.size()) < footprint.cards) continue;
    // One that only waits for a slot is no wider than the others.
    if (narrow(world.fleet, lane.device, footprint) && world.hasMemory(batch, lane.device, footprint))
      return std::nullopt;
    reservation.devices = gang;
    reservation.footprint = footprint;
    if (!batch.requeued.empty() && predictions[lane.pool].lanes > 1) reservation.overdue = job;
    reservation.from = reservation.overdue != 0 ? world.now : earliestClearing(world, reservation);
    return reservation;
  }
  return std::nullopt;
}

}  // namespace evenkeel
