#include "engine/policies/push/push_policy.h"

#include <algorithm>
#include <numeric>

#include "engine/scheduler/lanes.h"

namespace evenkeel {
namespace {

void total(Commitment& commitment) {
  const std::vector<Seconds>& ends = commitment.laneEnds;
  commitment.freeIn = *std::min_element(ends.begin(), ends.end());
  commitment.load = std::accumulate(ends.begin(), ends.end(), Seconds{0}) / ends.size();
}

}  // namespace

void PushPolicy::place(Round& round, const std::set<BatchId>& ready) {
  const World& world = round.world();
  queues_.resize(world.fleet.devices().size());
  if (std::exchange(fleetRevision_, world.fleetRevision) != world.fleetRevision) unsettled_ = ready;
  for (const BatchId id : std::exchange(unsettled_, {})) {
    if (!ready.contains(id)) continue;
    const Batch& batch = world.batches.at(id);
    if (const auto known = distributed_.find(id); known != distributed_.end()) {
      Stamp& then = known->second;
      // The papers train their models first. Here a choice that was made blind is made again.
      const bool wiser = then.uncertain && batch.counts.ended() > 2 * then.ended;
      if (then.uncertain) unsettled_.insert(id);
      const bool settled = !wiser && then.fleetRevision == world.fleetRevision && then.arrivals != 0;
      if (settled && then.arrivals == batch.waiting.arrivals()) continue;
      if (settled && batch.linked) {
        // In a graph, jobs arrive one by one.
        const std::uint64_t count =
            batch.waiting.arrivals() - std::exchange(then.arrivals, batch.waiting.arrivals());
        std::vector<Commitment> devices = commitments(world, batch);
        distribute(world, batch, batch.waiting.lastFew(count), devices);
        continue;
      }
      batchEnded(id);
    } else if (auto text = caveat(world, batch)) {
      round.warn(id, std::move(*text));
    }
    std::vector<Commitment> devices = commitments(world, batch);
    metUncertainty_ = false;
    distribute(world, batch, batch.waiting.firstFew(batch.waiting.size()), devices);
    distributed_[id] = {world.fleetRevision, batch.waiting.arrivals(), batch.counts.ended(),
                        usesPredictions_ && metUncertainty_ && batch.jobs.size() > 1};
    if (distributed_[id].uncertain) unsettled_.insert(id);
  }
  for (DeviceId device; device.value < queues_.size() && !world.full(); ++device.value) {
    const bool open =
        world.fleet[device].usedSlots < world.fleet[device].device.slots || world.batchesThatMayOverbook > 0;
    if (open && queues_[device.value].jobs > 0) serve(round, device, queues_[device.value]);
  }
}

std::vector<Commitment> PushPolicy::commitments(const World& world, const Batch& batch) const {
  std::vector<Commitment> devices;
  std::vector<Lane> lanes;
  for (DeviceId device; device.value < queues_.size(); ++device.value) {
    const int pool = batch.eligibility->poolOf(device);
    lanes.clear();
    if (pool != Eligibility::kNoPool) addLanes(world, batch, device, lanes);
    if (lanes.empty()) continue;
    const Queue& queue = queues_[device.value];
    Commitment& commitment = devices.emplace_back(
        Commitment{.device = device, .pool = pool, .jobs = queue.jobs + world.fleet[device].attempts.size()});
    for (const Lane& lane : lanes)
      commitment.laneEnds.push_back(lane.freeIn + (queue.jobs == 0 ? Seconds{0} : queue.time / lanes.size()));
    total(commitment);
  }
  return devices;
}

std::vector<Seconds> PushPolicy::timesOf(const World& world, const Batch& batch, JobNumber job) {
  predictions_ = world.predict(batch, job);
  for (const Prediction& prediction : predictions_) {
    constexpr double kUncertain = 0.2;
    metUncertainty_ = metUncertainty_ || prediction.doubt > kUncertain;
  }
  return hopefulTimes(predictions_);
}

void PushPolicy::distribute(const World& world, const Batch& batch, std::span<const JobNumber> jobs,
                            std::vector<Commitment>& devices) {
  for (const JobNumber job : jobs) {
    const std::vector<Seconds> times = timesOf(world, batch, job);
    if (std::none_of(devices.begin(), devices.end(),
                     [&](const Commitment& d) { return times[d.pool] < kForever; }))
      continue;
    Commitment& chosen = devices[choose(world, devices, times)];
    push(batch, job, times[chosen.pool], chosen);
  }
}

void PushPolicy::push(const Batch& batch, JobNumber job, Seconds time, Commitment& commitment) {
  Queue& queue = queues_[commitment.device.value];
  queue.batches[batch.id].push_back({job, time, commitment.freeIn});
  queue.time += time;
  ++queue.jobs;
  *std::min_element(commitment.laneEnds.begin(), commitment.laneEnds.end()) += time;
  ++commitment.jobs;
  total(commitment);
}

void PushPolicy::serve(Round& round, DeviceId device, Queue& queue) {
  const World& world = round.world();
  for (auto part = queue.batches.begin(); part != queue.batches.end();) {
    const Batch& batch = world.batches.at(part->first);
    std::deque<Entry>& entries = part->second;
    while (!entries.empty() && batch.mayStartJobs() && world.hasRoom(batch, device)) {
      const Entry entry = entries.front();
      Reason reason{.rule = rule_, .options = std::vector<Reason::Option>(batch.pools().size())};
      reason.options[batch.eligibility->poolOf(device)].bookedFor = entry.wait;
      if (batch.waiting.contains(entry.job) &&
          !round.propose({batch.id, entry.job}, device, std::move(reason))) {
        if (world.predict(batch, entry.job)[batch.eligibility->poolOf(device)].possible()) break;
        // The allocation has too little time left for it by now, so the jobs are given out again.
        distributed_.at(batch.id).arrivals = 0;
        unsettled_.insert(batch.id);
        round.wakeIn(Seconds{0});
        break;
      }
      entries.pop_front();
      queue.time -= entry.time;
      --queue.jobs;
    }
    part = entries.empty() ? queue.batches.erase(part) : std::next(part);
    if (world.fleet[device].usedSlots >= world.fleet[device].device.slots &&
        world.batchesThatMayOverbook == 0)
      return;
  }
}

void PushPolicy::batchEnded(BatchId batch) {
  distributed_.erase(batch);
  for (Queue& queue : queues_) {
    const auto part = queue.batches.extract(batch);
    if (part.empty()) continue;
    for (const Entry& entry : part.mapped()) queue.time -= entry.time;
    queue.jobs -= part.mapped().size();
  }
}

std::vector<Intention> PushPolicy::intentions(const Batch& batch) const {
  std::vector<Intention> intended;
  for (DeviceId device; device.value < queues_.size(); ++device.value) {
    const auto part = queues_[device.value].batches.find(batch.id);
    const int pool = batch.eligibility->poolOf(device);
    if (part == queues_[device.value].batches.end() || pool == Eligibility::kNoPool) continue;
    for (const Entry& entry : part->second) {
      if (batch.waiting.contains(entry.job)) intended.push_back({pool, entry.time, device, entry.job});
    }
  }
  return intended;
}

}  // namespace evenkeel
