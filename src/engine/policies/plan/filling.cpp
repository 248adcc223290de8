#include "engine/policies/plan/filling.h"

#include <algorithm>
#include <cmath>

#include "engine/scheduler/lanes.h"
#include "engine/scheduler/sizing.h"

namespace evenkeel {

namespace {

/// Shares of the time that the plan has left: from which a job goes first, and gets room kept for it.
constexpr double kPressing = 0.5;
constexpr double kCritical = 0.9;
constexpr std::size_t kTakeOversWeighed = 16;

bool fits(const World& world, const Batch& batch, JobNumber job, DeviceId device,
          const Footprint& footprint) {
  return world.hasRoom(batch, device, footprint) &&
         (footprint.cards == 1 || !world.gangAround(batch, job, device, footprint).empty());
}

/// Until some device of the pool has room, and the devices that will give it.
std::pair<Seconds, std::vector<DeviceId>> firstRoom(const World& world, const Batch& batch, std::size_t pool,
                                                    const Footprint& footprint) {
  std::vector<std::pair<Seconds, DeviceId>> times;
  for (const DeviceId device : batch.pools()[pool].devices)
    times.emplace_back(timeUntilRoom(world, batch, device, footprint), device);
  std::sort(times.begin(), times.end());
  std::map<GangKey, std::vector<DeviceId>> gangs;
  for (const auto& [time, device] : times) {
    std::vector<DeviceId>& gang = gangs[gangOf(world.fleet[device])];
    gang.push_back(device);
    if (static_cast<int>(gang.size()) == footprint.cards) return {time, gang};
  }
  return {kForever, {}};
}

}  // namespace

void sortForFilling(Steps& steps) {
  // Jobs that differ by little keep their input order.
  const auto coarse = [](double amount) { return -std::round(std::log(amount + 1e-9) * 10); };
  const auto rank = [&](const Step& step) {
    return std::tuple(-step.footprint.width(), -step.footprint.otherCpus,
                      coarse(step.lanes * step.time.count()), step.job);
  };
  std::sort(steps.begin(), steps.end(), [&](const Step& a, const Step& b) { return rank(a) < rank(b); });
}

Steps::iterator nextToFill(const World& world, const Batch& batch, DeviceId device, Steps& steps,
                           Seconds left) {
  auto longest = steps.end();
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    const Seconds most = longest == steps.end() ? kPressing * left : 1.1 * longest->time;
    if (step->time > most && batch.waiting.contains(step->job)) longest = step;
  }
  Seconds gap = kForever;
  if (longest != steps.end()) {
    if (fits(world, batch, longest->job, device, longest->footprint)) return longest;
    const auto [wait, devices] =
        firstRoom(world, batch, batch.eligibility->poolOf(device), longest->footprint);
    if (wait > Seconds{0} && wait + longest->time > kCritical * left &&
        std::count(devices.begin(), devices.end(), device) > 0)
      gap = wait;
  }
  const Footprint* tooLarge = nullptr;
  return std::find_if(steps.begin(), steps.end(), [&](const Step& step) {
    if (step.time > gap || (tooLarge != nullptr && step.footprint == *tooLarge) ||
        !batch.waiting.contains(step.job))
      return false;
    if (fits(world, batch, step.job, device, step.footprint)) return true;
    tooLarge = &step.footprint;
    return false;
  });
}

Steps::iterator nextToTakeOver(const World& world, const Batch& batch, DeviceId device, std::size_t pool,
                               Steps& steps, Seconds left) {
  std::size_t weighed = 0;
  for (auto step = steps.begin(); step != steps.end() && weighed < kTakeOversWeighed; ++step) {
    if (!batch.waiting.contains(step->job)) continue;
    ++weighed;
    const Prediction here = world.predict(batch, step->job)[batch.eligibility->poolOf(device)];
    if (!here.possible() ||
        !fits(world, batch, step->job, device, Sizing(world, batch, step->job).on(device, here)))
      continue;
    if (here.mean() < std::max(left, firstRoom(world, batch, pool, step->footprint).first + step->time))
      return step;
  }
  return steps.end();
}

}  // namespace evenkeel
