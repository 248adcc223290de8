#include "policy/draft.h"

#include <algorithm>
#include <cmath>

#include "schedule/lanes.h"

namespace evenkeel {

namespace {

double noiseOf(const Prediction& p) {
  return std::sqrt(std::max(0.0, p.spread * p.spread - p.doubt * p.doubt));
}

}  // namespace

Draft::Draft(const Board& board, const Batch& batch, std::size_t window, const std::vector<Seconds>& backlog)
    : jobs(batch.waiting.firstFew(window)) {
  const std::size_t pools = packing.pools = batch.pools().size();
  predictions.resize(jobs.size() * pools);
  for (std::size_t job = 0; job < jobs.size(); ++job)
    board.predict(batch, jobs[job], std::span(predictions).subspan(job * pools, pools));
  addLanes(board, batch, backlog);
  dropJobsWithNoLane();
  packing.jobs = jobs.size();
  packing.seconds.reserve(predictions.size());
  for (const Prediction& prediction : predictions) {
    packing.seconds.push_back(prediction.mean().count());
    spread += prediction.spread / static_cast<double>(predictions.size());
    doubt += prediction.doubt / static_cast<double>(predictions.size());
  }
  if (packing.pools > 1) handicapSlowLanes();
}

/// A job that runs long hurts most on a slow device, so such a device should be done sooner, by
/// a few deviations of the last job that it could be given.
void Draft::handicapSlowLanes() {
  constexpr double kDeviations = 2.5;
  std::vector<double> risks(packing.pools, kForever.count());
  for (std::size_t i = 0; i < predictions.size(); ++i) {
    const Prediction& p = predictions[i];
    double& risk = risks[i % packing.pools];
    if (p.possible()) risk = std::min(risk, kDeviations * packing.seconds[i] * std::min(noiseOf(p), 1.5));
  }
  const double least = *std::min_element(risks.begin(), risks.end());
  for (Packing::Lane& lane : packing.lanes) {
    // Kinds that seem only a little slower may well be equal.
    constexpr double kAboutEqual = 1.3;
    if (risks[lane.pool] < kForever.count())
      lane.freeIn += std::max(0.0, risks[lane.pool] - kAboutEqual * least);
  }
}

bool Draft::jobsLookAlike() const {
  constexpr double kDeviationsApart = 0.8;
  for (std::size_t pool = 0; pool < packing.pools; ++pool) {
    if (!of(0, pool).possible()) continue;
    // Even one job that stands out is worth starting early.
    Seconds least = kForever;
    Seconds most{};
    for (std::size_t job = 0; job < packing.jobs; ++job) {
      least = std::min(least, of(job, pool).median);
      most = std::max(most, of(job, pool).median);
      if (of(job, pool).power != of(0, pool).power) return false;
    }
    if (most > least * std::exp(kDeviationsApart * noiseOf(of(0, pool)))) return false;
  }
  return true;
}

void Draft::addLanes(const Board& board, const Batch& batch, const std::vector<Seconds>& backlog) {
  std::vector<Lane> lanes = lanesOf(board, batch);
  std::erase_if(lanes, [&](const Lane& lane) {
    return board.health.suspected(lane.device, batch.id) && packing.pools > 1;
  });
  for (Lane& lane : lanes) {
    // What the batches ahead have left free is ours now; what is busy goes to them first.
    if (lane.freeIn > Seconds{0}) lane.freeIn += backlog[lane.pool];
  }
  const std::size_t sampled = std::min<std::size_t>(jobs.size(), 64);
  std::vector<Seconds> typical(packing.pools);
  for (std::size_t i = 0; i < sampled * packing.pools; ++i)
    typical[i % packing.pools] += predictions[i].hopeful() / sampled;
  keepBestLanes(lanes, batch.eligibility->mostAtOnce, batch.waiting.size(), typical);
  for (const Lane& lane : lanes)
    packing.lanes.push_back({static_cast<std::uint32_t>(lane.pool), lane.freeIn.count()});
}

void Draft::dropJobsWithNoLane() {
  std::vector<bool> hasLane(packing.pools);
  for (const auto& lane : packing.lanes) hasLane[lane.pool] = true;
  std::size_t kept = 0;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    bool possible = false;
    for (std::size_t pool = 0; pool < packing.pools; ++pool) {
      anyBarred = anyBarred || (hasLane[pool] && !of(job, pool).possible());
      predictions[kept * packing.pools + pool] = hasLane[pool] ? of(job, pool) : Prediction{};
      possible = possible || of(kept, pool).possible();
    }
    if (possible) jobs[kept++] = jobs[job];
  }
  jobs.resize(kept);
  predictions.resize(kept * packing.pools);
}

bool Draft::addEnergy(const Board& board, const Batch& batch) {
  if (std::any_of(predictions.begin(), predictions.end(),
                  [](const Prediction& p) { return p.possible() && p.power.value == 0; }))
    return false;
  for (std::size_t i = 0; i < predictions.size(); ++i) {
    const Device& device = board.fleet[batch.pools()[i % packing.pools].devices[0]].device;
    const Prediction& prediction = predictions[i];
    packing.joules.push_back(prediction.possible()
                                 ? addedPower(device, prediction.power, batch.spec.needs.slots).value *
                                       packing.seconds[i]
                                 : 0);
  }
  // Every device draws its idle power until the batch ends. With none, time only breaks ties.
  constexpr double kLeastWatts = 0.01;
  packing.timePrice = 0;
  for (const Pool& pool : batch.pools()) {
    for (const DeviceId device : pool.devices)
      packing.timePrice += std::max(board.fleet[device].device.idleWatts.value, kLeastWatts);
  }
  return true;
}

double Draft::margin() const {
  const double jobsPerLane =
      std::max(1.0, static_cast<double>(packing.jobs) / static_cast<double>(packing.lanes.size()));
  return doubt / 2 + 2 * spread / std::sqrt(jobsPerLane);
}

}  // namespace evenkeel
