#include "engine/scheduler/forecaster.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/scheduler/lanes.h"

namespace evenkeel {
namespace {

constexpr std::size_t kMostBookings = 2000;
constexpr std::size_t kMostBatches = 100;

class Agenda {
 public:
  explicit Agenda(const World& world) : world_(world) {
    for (const auto& [id, attempt] : world.attempts) {
      const Seconds elapsed = world.now - attempt.started;
      if (bookings.size() < kMostBookings)
        bookings.push_back({attempt.job, world.fleet[attempt.devices[0]].device.name, -elapsed,
                            elapsed + world.remaining(attempt), true});
    }
  }

  void add(const Batch& batch, std::vector<Intention> intentions) {
    std::vector<Lane> lanes = lanesOf(world_, batch);
    for (Lane& lane : lanes) lane.freeIn = std::max(lane.freeIn, bookedUntil_[lane.device]);
    const bool planned = !intentions.empty();
    for (const JobNumber job : batch.waiting.firstFew(planned ? 0 : kMostBookings))
      intentions.push_back({.job = job});
    // Each pool gets its share of the room that is left.
    const std::size_t share =
        (kMostBookings - bookings.size()) / (planned ? std::max<std::size_t>(batch.pools().size(), 1) : 1);
    std::map<int, std::size_t> taken;
    for (const Intention& job : intentions) {
      if (job.job != 0 && taken[job.pool]++ < share) book(batch, job, planned, lanes);
    }
    std::map<DeviceId, Seconds> firstFree;
    for (const Lane& lane : lanes)
      bookedUntil_[lane.device] = firstFree[lane.device] =
          std::min(firstFree.try_emplace(lane.device, kForever).first->second, lane.freeIn);
  }

  std::vector<Booking> bookings;

 private:
  void book(const Batch& batch, const Intention& job, bool planned, std::vector<Lane>& lanes) {
    const std::vector<Prediction> times = world_.predict(batch, job.job);
    const auto endOn = [&](const Lane& lane) {
      const bool meant =
          !planned || (lane.pool == job.pool && job.device.value_or(lane.device) == lane.device);
      return meant ? lane.freeIn + times[lane.pool].mean() : kForever;
    };
    const auto lane = std::min_element(lanes.begin(), lanes.end(),
                                       [&](const Lane& a, const Lane& b) { return endOn(a) < endOn(b); });
    if (lane == lanes.end() || endOn(*lane) == kForever) return;
    bookings.push_back({{batch.id, job.job},
                        world_.fleet[lane->device].device.name,
                        lane->freeIn,
                        times[lane->pool].mean()});
    lane->freeIn = endOn(*lane);
  }

  const World& world_;
  std::map<DeviceId, Seconds> bookedUntil_;
};

}  // namespace

std::vector<Booking> Forecaster::agenda() const {
  Agenda agenda(world_);
  for (const Tier* next : tiers_.inTurn()) {
    const Tier& tier = *next;
    std::vector<BatchId> order =
        tier.policy->servedBefore({std::numeric_limits<std::uint32_t>::max()}, tier.ready);
    order.resize(std::min(order.size(), kMostBatches));
    for (const BatchId id : order) {
      if (tier.ready.contains(id) && agenda.bookings.size() < kMostBookings)
        agenda.add(world_.batches.at(id), tier.policy->intentions(world_.batches.at(id)));
    }
  }
  return std::move(agenda.bookings);
}

Forecast Forecaster::forecast(BatchId id) const {
  constexpr std::size_t kLongestChain = 16;
  Forecast total;
  for (std::size_t link = 0; link < kLongestChain && world_.batches.contains(id); ++link) {
    const Batch& batch = world_.batches.at(id);
    std::vector<BatchId> ahead;
    const Tier& own = tiers_.of(batch);
    for (const Tier* next : tiers_.inTurn()) {
      const Tier& tier = *next;
      if (&tier == &own) break;
      ahead.insert(ahead.end(), tier.ready.begin(), tier.ready.end());
    }
    if (batch.ready()) {
      const std::vector<BatchId> peers = own.policy->servedBefore(id, own.ready);
      ahead.insert(ahead.end(), peers.begin(), peers.end());
    }
    const Forecast part = forecastOf(world_, batch, ahead, own.policy->intentions(batch));
    total = {total.remaining + part.remaining, total.guess || part.guess};
    const auto earlier = std::find_if(batch.spec.after.rbegin(), batch.spec.after.rend(),
                                      [&](BatchId b) { return world_.batches.contains(b); });
    if (!batch.held || earlier == batch.spec.after.rend()) break;
    id = *earlier;
  }
  return total;
}

std::optional<std::string> Forecaster::obstacle(BatchId id) const {
  const Batch& batch = world_.batches.at(id);
  if (batch.counts.queued == 0) return std::nullopt;
  for (const BatchId earlier : batch.spec.after) {
    if (batch.held && world_.batches.contains(earlier))
      return fmt::format("waiting for batch {} to end", earlier.value);
  }
  if (const auto* pin = batch.waiting.empty() ? &batch.moveState(batch.requeued[0].job).pinnedTo : nullptr;
      pin && !pin->empty())
    return fmt::format("waiting for {}, to which job {} was moved", *pin,
                       toString(JobId{id, batch.requeued[0].job}));
  if (const auto refusal = refusalOf(world_.fleet, batch.spec.needs))
    return "waiting for a device that fits: " + *refusal;
  if (batch.eligibility->mostAtOnce == 0)
    return "waiting, because it can use none of its devices: " + hindrancesOf(world_.fleet, batch.spec.needs);
  const auto reserved = [&](DeviceId device) { return world_.reservedAgainst(batch, device) != nullptr; };
  const std::vector<DeviceId> open = world_.devicesWithRoom(batch);
  const auto leavesFirst = [](const Prediction& prediction) { return !prediction.possible(); };
  if (const auto times =
          batch.ready() ? world_.predict(batch, batch.waiting.first()) : std::vector<Prediction>{};
      !times.empty() && std::all_of(times.begin(), times.end(), leavesFirst))
    return "waiting, because its next job is predicted to outlast every allocation";
  if (batch.counts.running == 0 && !open.empty() && std::all_of(open.begin(), open.end(), reserved)) {
    return fmt::format("waiting, because the free room is kept for a wide job of batch {}",
                       world_.reservedAgainst(batch, open[0])->batch->id.value);
  }
  return std::nullopt;
}

}  // namespace evenkeel
