#include "engine/scheduler/earliest_finish.h"

#include <algorithm>

#include "engine/scheduler/lanes.h"
#include "engine/scheduler/sizing.h"

namespace evenkeel {

bool startWhereItEndsFirst(Round& round, const Batch& batch, JobNumber job, std::size_t rivals,
                           const std::string& rule) {
  const World& world = round.world();
  std::vector<DeviceId> open = world.devicesWithRoom(batch);
  std::erase_if(open, [&](DeviceId device) { return !world.accepts(batch, job, device); });
  if (open.empty()) return false;
  const std::vector<Prediction> predictions = world.predict(batch, job);
  const std::vector<Seconds> times = hopefulTimes(predictions);
  const Sizing sizing(world, batch, job);
  const auto footprintOn = [&](DeviceId device) {
    return sizing.on(device, predictions[batch.eligibility->poolOf(device)]);
  };
  const auto timeOn = [&](DeviceId device) { return times[batch.eligibility->poolOf(device)]; };
  std::map<KindId, int> openOfKind;
  for (const DeviceId device : open) ++openOfKind[world.fleet[device].kind];
  const auto preference = [&](DeviceId device) {
    const bool mixedGang = openOfKind[world.fleet[device].kind] < sizing.stated(device).cards;
    return std::tuple(mixedGang,
                      timeOn(device) + costOfSharing(sharersOn(world.fleet[device]), timeOn(device)),
                      world.fleet[device].usedSlots);
  };
  std::stable_sort(open.begin(), open.end(),
                   [&](DeviceId a, DeviceId b) { return preference(a) < preference(b); });

  Seconds byWaiting = kForever;
  std::vector<Lane> lanes;
  for (const Pool& pool : batch.pools()) {
    const Seconds time = timeOn(pool.devices[0]);
    // A gang needs several devices to come free together, which is not worth a bet.
    if (time >= timeOn(open[0]) || sizing.stated(pool.devices[0]).cards > 1) continue;
    lanes.clear();
    for (const DeviceId device : pool.devices) {
      if (world.accepts(batch, job, device) && !world.reservedAgainst(batch, device))
        addLanes(world, batch, device, footprintOn(device), lanes);
    }
    const double turns = 1 + static_cast<double>(rivals) / std::max(batch.eligibility->mostAtOnce, 1);
    // A lane that looks free is tried below. If the job cannot start there, no end is worth waiting for.
    for (const Lane& lane : lanes) {
      if (lane.freeIn > Seconds{0}) byWaiting = std::min(byWaiting, lane.freeIn + time * turns);
    }
  }
  for (const DeviceId device : open) {
    if (timeOn(device) > byWaiting) {
      round.wakeIn(byWaiting / 4);
      return false;
    }
    if (round.propose({batch.id, job}, device, {.rule = rule})) return true;
  }
  return false;
}

void placeInOrder(Round& round, const Batch& batch) {
  while (!batch.waiting.empty() &&
         startWhereItEndsFirst(round, batch, batch.waiting.first(), batch.waiting.size() - 1,
                               "next in input order, where it ends first")) {
  }
}

}  // namespace evenkeel
