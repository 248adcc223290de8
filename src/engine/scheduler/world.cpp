#include "engine/scheduler/world.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace evenkeel {
namespace {

bool exceeds(Bytes inUse, Bytes needed, Bytes all) {
  return needed.value > 0 && all.value > 0 && inUse + needed > all;
}

/// A job that can be moved may use what is left of an allocation, but not go back to one that it has fled.
bool worthASegment(const Batch& batch, JobNumber job, const Machine& host, Seconds left) {
  const std::vector<Segment>& segments = batch.moveState(job).segments;
  const bool fled = !segments.empty() && machineOf(segments.back().device) == host.name;
  return batch.movable(job) && left > Seconds{fled ? 600 : 30};
}

/// Rates show how slow a kind is for a portable program long before any run ends there.
void applyPaces(const World& world, const std::vector<Pool>& pools, std::span<Prediction> answers) {
  const auto slowdown = [&](std::size_t from, std::size_t to) {
    return world.paces.slowdown(answers[from].family, world.fleet.kindName(pools[from].kind),
                                world.fleet.kindName(pools[to].kind), std::nullopt);
  };
  std::size_t anchor = 0;
  for (std::size_t pool = 1; pool < pools.size(); ++pool) {
    const bool neitherKnown =
        answers[pool].runsOnKind + answers[anchor].runsOnKind == 0 && answers[pool].spread > 0;
    if (neitherKnown ? slowdown(anchor, pool).value_or(1) < 1
                     : answers[pool].runsOnKind > answers[anchor].runsOnKind)
      anchor = pool;
  }
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    Prediction& answer = answers[pool];
    if (answer.runsOnKind > 0 || answer.spread == 0 || pools[pool].kind == pools[anchor].kind) continue;
    const std::optional<double> factor = slowdown(anchor, pool);
    if (!factor) continue;
    answer.median = answers[anchor].median * *factor;
    if (world.paces.hasSeen(answer.family, world.fleet.kindName(pools[pool].kind)))
      std::tie(answer.spread, answer.doubt) = std::tie(answers[anchor].spread, answers[anchor].doubt);
  }
}

bool barred(const JobSpec& job, std::string_view kind) {
  return std::find(job.barredKinds.begin(), job.barredKinds.end(), kind) != job.barredKinds.end();
}

}  // namespace

void applyEstimate(Seconds estimate, std::span<Prediction> answers) {
  constexpr double kEstimateVariance = 0.25;
  double doubt = kForever.count();
  double level = 0;
  for (const Prediction& answer : answers) {
    doubt = std::min(doubt, answer.doubt * answer.doubt);
    level += std::log(answer.median.count()) / static_cast<double>(answers.size());
  }
  const double trust = answers.empty() || answers[0].runs == 0 ? 1 : doubt / (doubt + kEstimateVariance);
  const double removed = std::max(0.0, trust * (doubt - kEstimateVariance));
  for (Prediction& answer : answers) {
    if (answer.spread == 0) continue;
    answer.median *= std::exp(trust * (std::log(estimate.count()) - level));
    answer.spread = std::sqrt(std::max(answer.spread * answer.spread - removed, 0.01));
    answer.doubt = std::sqrt(answer.doubt * answer.doubt - removed);
  }
}

void World::predict(const Batch& batch, JobNumber job, std::span<Prediction> answers) const {
  const JobSpec& spec = batch.job(job).spec;
  const std::vector<Pool>& pools = batch.pools();
  std::array<std::string_view, 16> kinds;
  Command scratch;
  // Neighbouring pools that run the same command are asked about together, as it is then read once.
  for (std::size_t first = 0, count = 0; first < pools.size(); first += count) {
    const Pool& lead = pools[first];
    for (count = 0; count < kinds.size() && first + count < pools.size(); ++count) {
      const Pool& pool = pools[first + count];
      if (pool.variant != lead.variant || pool.width != lead.width) break;
      kinds[count] = fleet.kindName(pool.kind);
    }
    predictor->predict({{batch.id, job}, &batch.learnedCommand(job, lead.variant, scratch), lead.width},
                       std::span(kinds).first(count), answers.subspan(first, count));
  }
  if (batch.spec.estimate) applyEstimate(*batch.spec.estimate, answers);
  if (spec.portable) applyPaces(*this, pools, answers);
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    if (pools[pool].delay > 1) applyDelay(pools[pool].devices[0], answers[pool]);
    const Machine& host = fleet.hostOf(pools[pool].devices[0]);
    if (spec.staged && host.remote()) {
      const auto staging = batch.stagingTimes.find(pools[pool].machine);
      answers[pool].transfer = host.transferTime(*spec.staged) +
                               (staging == batch.stagingTimes.end() ? Seconds{0} : staging->second);
      answers[pool].median += answers[pool].transfer;
    }
    const bool outlasts = host.leaves < Instant{kForever} && !answers[pool].guess() &&
                          now + answers[pool].high() > host.leaves &&
                          !worthASegment(batch, job, host, host.leaves - now);
    if (outlasts || barred(spec, fleet.kindName(pools[pool].kind))) answers[pool] = {};
    if (answers[pool].power.value == 0)
      answers[pool].power = fleet[pools[pool].devices[0]].device.activeWatts;
  }
}

std::vector<Prediction> World::predict(const Batch& batch, JobNumber job) const {
  std::vector<Prediction> answers(batch.pools().size());
  predict(batch, job, answers);
  return answers;
}

Situation World::situation(DeviceId device, CpuShares shares) const {
  const DeviceState& state = fleet[device];
  // A job on a GPU waits for the GPU, whatever it does on a processor.
  return situationOf(state.load, state.device.slots,
                     state.device.type == DeviceType::Gpu ? CpuShares{} : shares);
}

void World::applyDelay(DeviceId device, Prediction& prediction) const {
  const double delay = fleet[device].delay > 1
                           ? delays.best(fleet[device].device.kind, situation(device, prediction.shares))
                           : 1;
  prediction.median *= delay / std::exchange(prediction.delay, delay);
}

Seconds World::remaining(const Attempt& attempt) const {
  if (attempt.stopping || attempt.pendingMove) return Seconds{0};
  return attempt.prediction.remainingAfter(attempt.headStart + (now - attempt.started));
}

bool World::full() const {
  const auto claimed = [&](DeviceId id) { return id.value < claims.size() && claims[id.value] > 0; };
  return batchesThatMayOverbook == 0 &&
         std::none_of(fleet.withFreeSlots().begin(), fleet.withFreeSlots().end(), claimed);
}

bool World::hasRoom(const Batch& batch, DeviceId device) const {
  const Eligibility& eligibility = *batch.eligibility;
  if (eligibility.poolOf(device) == Eligibility::kNoPool) return false;
  const Needs& needs = batch.spec.needs;
  const DeviceState& state = fleet[device];
  if ((onlyNested && !needs.nested) || fleet.hostOf(device).attempts >= fleet.hostOf(device).mostAttempts)
    return false;
  const auto own = batch.overbookedSlots.find(device);
  const int used = (ignoresOthers(needs, state.device) ? 0 : state.usedSlots) +
                   (own == batch.overbookedSlots.end() ? 0 : own->second);
  if (used + needs.slots > eligibility.places[device.value].slots) return false;
  if (needs.maxRunning > 0 && static_cast<int>(batch.counts.running) >= needs.maxRunning) return false;
  return !exceeds(fleet.hostOf(device).usedMemory, needs.memory, fleet.hostOf(device).memory) &&
         !exceeds(state.usedMemory + state.foreignMemory, memoryNeededOn(state.device, needs),
                  state.device.memory);
}

std::vector<DeviceId> World::devicesWithRoom(const Batch& batch) const {
  std::vector<DeviceId> found;
  if (batch.eligibility->overbooks) {
    for (DeviceId id; id.value < fleet.devices().size(); ++id.value) {
      if (hasRoom(batch, id)) found.push_back(id);
    }
  } else {
    std::copy_if(fleet.withFreeSlots().begin(), fleet.withFreeSlots().end(), std::back_inserter(found),
                 [&](DeviceId id) { return hasRoom(batch, id); });
  }
  return found;
}

std::vector<DeviceId> World::gangAround(const Batch& batch, DeviceId device) const {
  const DeviceState& lead = fleet[device];
  const auto size = static_cast<std::size_t>(batch.spec.needs.gpus);
  if (size == 1 || lead.device.type != DeviceType::Gpu) return {device};
  std::vector<DeviceId> gang = devicesWithRoom(batch);
  std::erase_if(gang, [&](DeviceId id) {
    const Device& other = fleet[id].device;
    return id == device || other.type != DeviceType::Gpu || gangOf(fleet[id]) != gangOf(lead) ||
           reservedAgainst(batch, id);
  });
  if (gang.size() + 1 < size) return {};
  const auto preference = [&](DeviceId id) {
    return std::pair(fleet[id].kind != lead.kind, fleet[id].usedSlots);
  };
  std::stable_sort(gang.begin(), gang.end(),
                   [&](DeviceId a, DeviceId b) { return preference(a) < preference(b); });
  gang.insert(gang.begin(), device);
  gang.resize(size);
  return gang;
}

const Reservation* World::reservedAgainst(const Batch& batch, DeviceId device) const {
  const Needs& needs = batch.spec.needs;
  // The job that a nested batch came from is in the wide job's way until that batch has run.
  if (needs.nested) return nullptr;
  const DeviceState& state = fleet[device];
  const Reservation* pressing = nullptr;
  for (const Reservation& reservation : reservations) {
    const Batch& wide = *reservation.batch;
    if (batch.rank() <= wide.rank()) continue;
    const auto crowds = [&](Bytes inUse, Bytes own, Bytes kept, Bytes all) {
      return own.value > 0 && exceeds(inUse + own, kept, all);
    };
    bool inTheWay = fleet[reservation.devices[0]].machine == state.machine &&
                    crowds(fleet.hostOf(device).usedMemory, needs.memory, wide.spec.needs.memory,
                           fleet.hostOf(device).memory);
    if (std::count(reservation.devices.begin(), reservation.devices.end(), device) > 0) {
      inTheWay = inTheWay || state.usedSlots + needs.slots + wide.spec.needs.slots > state.device.slots ||
                 crowds(state.usedMemory, memoryNeededOn(state.device, needs),
                        memoryNeededOn(state.device, wide.spec.needs), state.device.memory);
    }
    if (inTheWay && (pressing == nullptr || reservation.from < pressing->from)) pressing = &reservation;
  }
  return pressing;
}

bool World::accepts(const Batch& batch, JobNumber job, DeviceId device) const {
  const JobSpec& spec = batch.job(job).spec;
  if (batch.eligibility->poolOf(device) == Eligibility::kNoPool || barred(spec, fleet[device].device.kind))
    return false;
  const auto failed = batch.failedOn.find(job);
  if (failed == batch.failedOn.end() || batch.moveState(job).pinnedTo == fleet[device].device.name)
    return true;
  const auto triedOn = [&](DeviceId id) {
    return std::count(failed->second.begin(), failed->second.end(), id);
  };
  const auto tries = triedOn(device);
  if (tries == 0) return true;
  for (const Pool& pool : batch.pools()) {
    const bool outlasts = fleet.hostOf(pool.devices[0]).leaves < Instant{kForever} &&
                          !predict(batch, job)[batch.eligibility->poolOf(pool.devices[0])].possible();
    if (outlasts || barred(spec, fleet.kindName(pool.kind))) continue;
    if (std::any_of(pool.devices.begin(), pool.devices.end(),
                    [&](DeviceId id) { return triedOn(id) < tries; }))
      return false;
  }
  return true;
}

}  // namespace evenkeel
