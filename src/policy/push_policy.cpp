#include "policy/push_policy.h"

#include <algorithm>
#include <numeric>

#include "schedule/lanes.h"

namespace evenkeel {
namespace {

void total(Commitment& commitment) {
  const std::vector<Seconds>& ends = commitment.laneEnds;
  commitment.freeIn = *std::min_element(ends.begin(), ends.end());
  commitment.load = std::accumulate(ends.begin(), ends.end(), Seconds{0}) / ends.size();
}

}  // namespace

void PushPolicy::place(Round& round, const std::set<BatchId>& ready) {
  const Board& board = round.board();
  queues_.resize(board.fleet.devices().size());
  if (std::exchange(fleetRevision_, board.fleetRevision) != board.fleetRevision) unsettled_ = ready;
  for (const BatchId id : std::exchange(unsettled_, {})) {
    if (!ready.contains(id)) continue;
    const Batch& batch = board.batches.at(id);
    if (const auto known = distributed_.find(id); known != distributed_.end()) {
      const Stamp& then = known->second;
      // The papers train their models first. Here a choice that was made blind is made again.
      const bool wiser = then.uncertain && batch.counts.ended() > 2 * then.ended;
      if (then.uncertain) unsettled_.insert(id);
      if (!wiser && then.fleetRevision == board.fleetRevision && then.arrivals == batch.waiting.arrivals())
        continue;
      batchEnded(id);
    } else if (auto text = caveat(board, batch)) {
      round.warn(id, std::move(*text));
    }
    std::vector<Commitment> devices = commitments(board, batch);
    metUncertainty_ = false;
    distribute(board, batch, devices);
    distributed_[id] = {board.fleetRevision, batch.waiting.arrivals(), batch.counts.ended(),
                        usesPredictions_ && metUncertainty_ && batch.jobs.size() > 1};
    if (distributed_[id].uncertain) unsettled_.insert(id);
  }
  for (DeviceId device; device.value < queues_.size() && !board.full(); ++device.value) {
    const bool open =
        board.fleet[device].usedSlots < board.fleet[device].device.slots || board.batchesThatMayOverbook > 0;
    if (open && queues_[device.value].jobs > 0) serve(round, device, queues_[device.value]);
  }
}

std::vector<Commitment> PushPolicy::commitments(const Board& board, const Batch& batch) const {
  std::vector<Commitment> devices;
  std::vector<Lane> lanes;
  for (DeviceId device; device.value < queues_.size(); ++device.value) {
    const int pool = batch.eligibility->poolOf(device);
    lanes.clear();
    if (pool != Eligibility::kNoPool) addLanes(board, batch, device, lanes);
    if (lanes.empty()) continue;
    const Queue& queue = queues_[device.value];
    Commitment& commitment = devices.emplace_back(
        Commitment{.device = device, .pool = pool, .jobs = queue.jobs + board.fleet[device].attempts.size()});
    for (const Lane& lane : lanes)
      commitment.laneEnds.push_back(lane.freeIn + (queue.jobs == 0 ? Seconds{0} : queue.time / lanes.size()));
    total(commitment);
  }
  return devices;
}

std::vector<Seconds> PushPolicy::timesOf(const Board& board, const Batch& batch, JobNumber job) {
  std::vector<Seconds> times;
  predictions_ = board.predict(batch, job);
  for (const Prediction& prediction : predictions_) {
    constexpr double kUncertain = 0.2;
    metUncertainty_ = metUncertainty_ || prediction.doubt > kUncertain;
    times.push_back(prediction.hopeful());
  }
  return times;
}

void PushPolicy::distribute(const Board& board, const Batch& batch, std::vector<Commitment>& devices) {
  for (JobNumber job = batch.waiting.first(); job != 0; job = batch.waiting.after(job)) {
    const std::vector<Seconds> times = timesOf(board, batch, job);
    if (std::none_of(devices.begin(), devices.end(),
                     [&](const Commitment& d) { return times[d.pool] < kForever; }))
      continue;
    Commitment& chosen = devices[choose(board, devices, times)];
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

void PushPolicy::serve(Round& round, DeviceId device, Queue& queue) const {
  const Board& board = round.board();
  for (auto part = queue.batches.begin(); part != queue.batches.end();) {
    const Batch& batch = board.batches.at(part->first);
    std::deque<Entry>& entries = part->second;
    while (!entries.empty() && board.hasRoom(batch, device)) {
      const Entry entry = entries.front();
      Reason reason{.rule = rule_, .options = std::vector<Reason::Option>(batch.pools().size())};
      reason.options[batch.eligibility->poolOf(device)].bookedFor = entry.wait;
      if (batch.waiting.contains(entry.job) &&
          !round.propose({batch.id, entry.job}, device, std::move(reason)))
        break;
      entries.pop_front();
      queue.time -= entry.time;
      --queue.jobs;
    }
    part = entries.empty() ? queue.batches.erase(part) : std::next(part);
    if (board.fleet[device].usedSlots >= board.fleet[device].device.slots &&
        board.batchesThatMayOverbook == 0)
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
