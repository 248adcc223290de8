#include <algorithm>
#include <cmath>

#include "engine/policies/push/push_policy.h"
#include "engine/policies/push/push_rules.h"

namespace evenkeel {
namespace {

/// Rahmani et al.'s equation 10: the mean of a device's share of all cores and of all clock rates,
/// over the least such weight, to the nearest half turn. A measure that any device lacks is left out.
std::vector<double> turnsPerRound(const World& world, const std::vector<Commitment>& devices) {
  std::vector<double> weights(devices.size());
  for (const bool cores : {true, false}) {
    const auto measure = [&](const Commitment& d) {
      return cores ? world.fleet[d.device].device.cores : world.fleet[d.device].device.ghz;
    };
    if (std::any_of(devices.begin(), devices.end(), [&](const Commitment& d) { return measure(d) == 0; }))
      continue;
    double total = 0;
    for (const Commitment& device : devices) total += measure(device);
    for (std::size_t i = 0; i < devices.size(); ++i) weights[i] += measure(devices[i]) / total;
  }
  const double least = *std::min_element(weights.begin(), weights.end());
  for (double& weight : weights) weight = least == 0 ? 1 : std::round(2 * weight / least) / 2;
  return weights;
}

class RoundRobin final : public PushPolicy {
 public:
  explicit RoundRobin(bool weighted)
      : PushPolicy(weighted ? "it was this device's turn, by its weight" : "it was this device's turn",
                   /*usesPredictions=*/false),
        weighted_(weighted) {}

 private:
  void distribute(const World& world, const Batch& batch, std::span<const JobNumber> jobs,
                  std::vector<Commitment>& devices) override {
    turns_ = weighted_ && !devices.empty() ? turnsPerRound(world, devices)
                                           : std::vector<double>(devices.size(), 1);
    PushPolicy::distribute(world, batch, jobs, devices);
  }

  std::size_t choose(const World& /*world*/, const std::vector<Commitment>& devices,
                     std::span<const Seconds> times) override {
    auto at =
        static_cast<std::size_t>(std::partition_point(devices.begin(), devices.end(),
                                                      [&](const Commitment& d) { return d.device < next_; }) -
                                 devices.begin());
    for (;; ++at) {
      at %= devices.size();
      if (times[devices[at].pool] == kForever) continue;
      // A half turn that is left over adds to the device's next round.
      double& credit = credits_[devices[at].device];
      credit += (credit < 1 ? turns_[at] : 0) - 1;
      next_ = {devices[at].device.value + (credit < 1 ? 1 : 0)};
      return at;
    }
  }

  bool weighted_;
  std::vector<double> turns_;
  std::map<DeviceId, double> credits_;
  DeviceId next_;
};

}  // namespace

std::unique_ptr<Policy> makeRoundRobin() { return std::make_unique<RoundRobin>(false); }
std::unique_ptr<Policy> makeWeightedRoundRobin() { return std::make_unique<RoundRobin>(true); }

}  // namespace evenkeel
