// The push policies that take the device with the least of some score.
#include <algorithm>
#include <numeric>

#include "engine/policies/push/push_policy.h"
#include "engine/policies/push/push_rules.h"

namespace evenkeel {
namespace {

using Score = double (*)(const Commitment& device, Seconds time);

double finishingTime(const Commitment& device, Seconds time) { return (device.freeIn + time).count(); }

class LeastScore : public PushPolicy {
 public:
  LeastScore(std::string rule, Score score, bool usesPredictions = true)
      : PushPolicy(std::move(rule), usesPredictions), score_(score) {}

 protected:
  std::size_t choose(const World& /*world*/, const std::vector<Commitment>& devices,
                     std::span<const Seconds> times) final {
    std::size_t best = 0;
    double least = kForever.count();
    for (std::size_t i = 0; i < devices.size(); ++i) {
      const Seconds time = times[devices[i].pool];
      if (time == kForever || score_(devices[i], time) >= least) continue;
      least = score_(devices[i], time);
      best = i;
    }
    return best;
  }

 private:
  Score score_;
};

/// Of all jobs left, the one that can end first goes next.
class MinMin final : public LeastScore {
 public:
  MinMin() : LeastScore("of all jobs left it could end first, and here", finishingTime) {}

 private:
  void distribute(const World& world, const Batch& batch, std::span<const JobNumber> jobs,
                  std::vector<Commitment>& devices) override {
    std::vector<std::vector<Seconds>> times;
    times.reserve(jobs.size());
    for (const JobNumber job : jobs) times.push_back(timesOf(world, batch, job));
    // On any device the job that ends first is the shortest left, so only those need comparing.
    std::vector<std::vector<std::size_t>> longestFirst(batch.pools().size(),
                                                       std::vector<std::size_t>(jobs.size()));
    for (std::size_t pool = 0; pool < longestFirst.size(); ++pool) {
      std::vector<std::size_t>& order = longestFirst[pool];
      std::iota(order.rbegin(), order.rend(), 0);
      std::stable_sort(order.begin(), order.end(),
                       [&](auto a, auto b) { return times[a][pool] > times[b][pool]; });
    }
    std::vector<bool> placed(jobs.size());
    std::vector<Seconds> shortest(longestFirst.size());
    for (std::size_t left = jobs.size(); left > 0 && !devices.empty(); --left) {
      for (std::size_t pool = 0; pool < longestFirst.size(); ++pool) {
        while (placed[longestFirst[pool].back()]) longestFirst[pool].pop_back();
        shortest[pool] = times[longestFirst[pool].back()][pool];
      }
      Commitment& chosen = devices[choose(world, devices, shortest)];
      if (shortest[chosen.pool] == kForever) return;
      const std::size_t job = longestFirst[chosen.pool].back();
      placed[job] = true;
      push(batch, jobs[job], shortest[chosen.pool], chosen);
    }
  }
};

}  // namespace

std::unique_ptr<Policy> makeLeastLoaded() {
  return std::make_unique<LeastScore>("it had the least predicted load",
                                      [](const Commitment& device, Seconds) { return device.load.count(); });
}

std::unique_ptr<Policy> makeLeastConnections() {
  return std::make_unique<LeastScore>(
      "it had the fewest jobs",
      [](const Commitment& device, Seconds) {
        return static_cast<double>(device.jobs) / static_cast<double>(device.laneEnds.size());
      },
      /*usesPredictions=*/false);
}

std::unique_ptr<Policy> makeDeviceSuitability() {
  return std::make_unique<LeastScore>("it is the fastest for this job, whatever its queue",
                                      [](const Commitment&, Seconds time) { return time.count(); });
}

std::unique_ptr<Policy> makeEarliestFinish() {
  return std::make_unique<LeastScore>("the job would end first here", finishingTime);
}

std::unique_ptr<Policy> makeMinMin() { return std::make_unique<MinMin>(); }

}  // namespace evenkeel
