#include "analysis/metrics/metrics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace evenkeel {
namespace {

void measureDevices(const Workload& workload, const Schedule& schedule, Metrics& metrics) {
  metrics.devices.resize(workload.devices.size());
  std::vector<Seconds> busyUntil(workload.devices.size());
  std::vector<Seconds> slotTime(workload.devices.size());
  for (const Schedule::Run& run : schedule.runs) {
    const Device& device = workload.devices[run.device];
    Metrics::DeviceUse& use = metrics.devices[run.device];
    use.busy += std::max(run.end - std::max(run.start, busyUntil[run.device]), Seconds{0});
    busyUntil[run.device] = std::max(busyUntil[run.device], run.end);
    const int slots = workload.footprintOf(workload.jobs[run.job], device).slots;
    const Watts given = workload.jobs[run.job].costs[workload.kindIndex(device.kind)].power;
    use.energy +=
        addedPower(device, given.value > 0 ? given : std::max(device.activeWatts, device.idleWatts), slots) *
        (run.end - run.start);
    ++use.runs;
    slotTime[run.device] += (run.end - run.start) * slots;
  }
  for (std::size_t i = 0; i < workload.devices.size(); ++i) {
    Metrics::DeviceUse& use = metrics.devices[i];
    use.idle = std::max(metrics.makespan - use.busy, Seconds{0});
    // An overbooked device draws no more than a full one.
    const Seconds full = use.busy * workload.devices[i].slots;
    if (slotTime[i] > full * (1 + 1e-9)) use.energy.value *= full / slotTime[i];
    use.energy += workload.devices[i].idleWatts * metrics.makespan;
    metrics.energy += use.energy;
  }
}

/// The sum of |a - b| over all pairs of loads. In sorted order each load is the larger of as many
/// pairs as stand before it, and the smaller of the rest.
Seconds imbalanceAt(Seconds time, const std::vector<Seconds>& sortedEnds) {
  Seconds sum{};
  auto weight = 1 - static_cast<double>(sortedEnds.size());
  for (const Seconds end : sortedEnds) {
    sum += weight * std::max(end - time, Seconds{0});
    weight += 2;
  }
  return std::max(sum, Seconds{0});
}

/// Jobs are put on the devices where they ran in order of arrival, so that a policy which binds
/// late is measured as one that binds at once.
void measureImbalance(const Workload& workload, std::vector<const Schedule::Run*> lastRuns,
                      Metrics& metrics) {
  std::stable_sort(lastRuns.begin(), lastRuns.end(), [&](auto a, auto b) {
    return workload.jobs[a->job].arrival < workload.jobs[b->job].arrival;
  });
  std::vector<Seconds> ends(workload.devices.size());
  std::vector<Seconds> sorted = ends;
  for (const Schedule::Run* run : lastRuns) {
    const Seconds arrival = workload.jobs[run->job].arrival;
    Seconds& end = ends[run->device];
    sorted.erase(std::lower_bound(sorted.begin(), sorted.end(), end));
    end = std::max(end, arrival) +
          (run->end - run->start) *
              workload.footprintOf(workload.jobs[run->job], workload.devices[run->device]).slots /
              workload.devices[run->device].slots;
    sorted.insert(std::upper_bound(sorted.begin(), sorted.end(), end), end);
    metrics.totalImbalance += metrics.imbalance.emplace_back(imbalanceAt(arrival, sorted));
  }
}

void findCriticalPath(const Workload& workload, const std::vector<const Schedule::Run*>& lastRuns,
                      Metrics& metrics) {
  if (std::all_of(workload.jobs.begin(), workload.jobs.end(),
                  [](const Workload::Job& job) { return job.after.empty(); }))
    return;
  const auto endOf = [&](std::uint32_t job) {
    return lastRuns[job] == nullptr ? -kForever : lastRuns[job]->end;
  };
  std::vector<std::uint32_t> candidates(workload.jobs.size());
  std::iota(candidates.begin(), candidates.end(), 0);
  while (!candidates.empty()) {
    const std::uint32_t job = *std::max_element(candidates.begin(), candidates.end(),
                                                [&](auto a, auto b) { return endOf(a) < endOf(b); });
    if (lastRuns[job] == nullptr) break;
    metrics.criticalPath.push_back(job);
    metrics.criticalWork += lastRuns[job]->end - lastRuns[job]->start;
    candidates = workload.jobs[job].after;
  }
  std::reverse(metrics.criticalPath.begin(), metrics.criticalPath.end());
}

void measurePredictions(const Schedule& schedule, Metrics& metrics) {
  std::vector<double> errors;
  double inside = 0;
  for (const Schedule::Run& run : schedule.runs) {
    const Seconds actual = run.end - run.start;
    if (!run.completed || run.companion || run.prediction.runs == 0 || actual <= Seconds{0}) continue;
    errors.push_back(std::abs(run.prediction.median / actual - 1));
    if (actual >= run.prediction.low() && actual <= run.prediction.high()) ++inside;
  }
  if (errors.empty()) return;
  const auto middle = errors.begin() + static_cast<std::ptrdiff_t>(errors.size() / 2);
  std::nth_element(errors.begin(), middle, errors.end());
  metrics.medianError = *middle;
  metrics.rangeCoverage = inside / static_cast<double>(errors.size());
}

}  // namespace

Metrics measure(const Workload& workload, const Schedule& schedule) {
  Metrics metrics;
  std::vector<const Schedule::Run*> lastRuns(workload.jobs.size());
  for (const Schedule::Run& run : schedule.runs) {
    metrics.makespan = std::max(metrics.makespan, run.end);
    if (!run.companion) lastRuns[run.job] = &run;
  }
  findCriticalPath(workload, lastRuns, metrics);
  std::erase(lastRuns, nullptr);
  for (const Schedule::Run* run : lastRuns)
    metrics.meanResponse += (run->end - workload.jobs[run->job].arrival) / lastRuns.size();
  measureDevices(workload, schedule, metrics);
  measureImbalance(workload, std::move(lastRuns), metrics);
  measurePredictions(schedule, metrics);
  return metrics;
}

}  // namespace evenkeel
