#include "engine/scheduler/earliest_finish.h"

#include <algorithm>

#include "engine/scheduler/lanes.h"

namespace evenkeel {

bool startWhereItEndsFirst(Round& round, const Batch& batch, JobNumber job, std::size_t rivals,
                           const std::string& rule) {
  const World& world = round.world();
  std::vector<DeviceId> open = world.devicesWithRoom(batch);
  std::erase_if(open, [&](DeviceId device) { return !world.accepts(batch, job, device); });
  if (open.empty()) return false;
  const std::vector<Seconds> times = hopefulTimes(world.predict(batch, job));
  const auto timeOn = [&](DeviceId device) { return times[batch.eligibility->poolOf(device)]; };
  std::map<KindId, int> openOfKind;
  for (const DeviceId device : open) ++openOfKind[world.fleet[device].kind];
  const auto preference = [&](DeviceId device) {
    const bool mixedGang = openOfKind[world.fleet[device].kind] < batch.spec.needs.gpus;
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
    if (time >= timeOn(open[0]) || batch.spec.needs.gpus > 1) continue;
    lanes.clear();
    for (const DeviceId device : pool.devices) {
      if (world.accepts(batch, job, device) && !world.reservedAgainst(batch, device))
        addLanes(world, batch, device, lanes);
    }
    const double turns = 1 + static_cast<double>(rivals) / std::max(batch.eligibility->mostAtOnce, 1);
    for (const Lane& lane : lanes) byWaiting = std::min(byWaiting, lane.freeIn + time * turns);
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

}  // namespace evenkeel
