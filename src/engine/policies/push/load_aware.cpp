// The policies of Souza et al. and Schnor et al., which look at other people's load.
#include <algorithm>

#include "base/domain/heterogeneity.h"
#include "engine/policies/push/push_policy.h"
#include "engine/policies/push/push_rules.h"

namespace evenkeel {
namespace {

/// A device's relative speed is the inverse of the job's predicted time there when idle, and the
/// jobs already given to it are part of its run queue.
class LoadAware : public PushPolicy {
 public:
  explicit LoadAware(std::string rule) : PushPolicy(std::move(rule), /*usesPredictions=*/true) {}

 protected:
  /// The score, as a multiple of the idle time.
  [[nodiscard]] virtual double factor(const World& world, const Commitment& device) const = 0;

  std::size_t choose(const World& world, const std::vector<Commitment>& devices,
                     std::span<const Seconds> /*times*/) override {
    std::size_t best = 0;
    Seconds least = kForever;
    for (std::size_t i = 0; i < devices.size(); ++i) {
      const Seconds score = idleTime(devices[i]) * factor(world, devices[i]);
      if (score >= least) continue;
      least = score;
      best = i;
    }
    return best;
  }

  [[nodiscard]] Seconds idleTime(const Commitment& device) const {
    return predictions_[device.pool].median / predictions_[device.pool].delay;
  }

  /// With the new job, for each of the device's lanes.
  static double queuePerLane(const World& world, const Commitment& device, double outside) {
    const auto lanes = static_cast<double>(device.laneEnds.size());
    return (outside * lanes / world.fleet[device.device].load.latest.cores +
            static_cast<double>(device.jobs) + 1) /
           lanes;
  }
};

class Dpwp : public LoadAware {
 public:
  using LoadAware::LoadAware;

 private:
  [[nodiscard]] double factor(const World& world, const Commitment& device) const final {
    return queuePerLane(world, device, world.fleet[device.device].load.queueNow);
  }
};

class Adaptive final : public Dpwp {
 public:
  explicit Adaptive(double threshold)
      : Dpwp("in turn while the devices are alike, and otherwise by run queue over speed"),
        threshold_(threshold) {}

 private:
  std::size_t choose(const World& world, const std::vector<Commitment>& devices,
                     std::span<const Seconds> times) override {
    std::vector<double> speeds;
    for (const Commitment& device : devices) {
      const DeviceState& state = world.fleet[device.device];
      const double delay = sharingDelay(state.load.rivalsNow, state.device.slots, state.load.latest.cores);
      if (times[device.pool] < kForever)
        speeds.push_back(static_cast<double>(device.laneEnds.size()) /
                         (idleTime(device).count() * delay + 1e-12));
    }
    if (heterogeneityOf(speeds).level >= threshold_) return Dpwp::choose(world, devices, times);
    while (times[devices[turn_ % devices.size()].pool] == kForever) ++turn_;
    return turn_++ % devices.size();
  }

  double threshold_;
  std::size_t turn_ = 0;
};

class Yalb : public LoadAware {
 public:
  using LoadAware::LoadAware;

 protected:
  [[nodiscard]] double factor(const World& world, const Commitment& device) const override {
    return std::max(1.0, queuePerLane(world, device, world.fleet[device.device].load.queueOver30));
  }
};

class Neuro final : public Yalb {
 public:
  Neuro() : Yalb("it had the least Neuro-delay") {}

 private:
  static std::optional<double> netDelay(const World& world, DeviceId device, CpuShares shares) {
    return world.delays.neuro(world.fleet[device].device.kind, world.situation(device, shares));
  }

  /// The net knows outside load. Each job ahead in the queue adds one more turn of that length.
  [[nodiscard]] double factor(const World& world, const Commitment& device) const override {
    const auto delay = netDelay(world, device.device, predictions_[device.pool].shares);
    return delay ? *delay * std::max(1.0, queuePerLane(world, device, 0)) : Yalb::factor(world, device);
  }

  [[nodiscard]] std::optional<std::string> caveat(const World& world, const Batch& batch) const override {
    for (const Pool& pool : batch.pools()) {
      if (netDelay(world, pool.devices[0], {})) continue;
      return "neuro has too few runs under load on " + std::string(world.fleet.kindName(pool.kind)) +
             ", and uses the YALB delay until it has more";
    }
    return std::nullopt;
  }
};

}  // namespace

std::unique_ptr<Policy> makeDpwp() { return std::make_unique<Dpwp>("it had the least run queue over speed"); }
std::unique_ptr<Policy> makeAdaptive(double threshold) { return std::make_unique<Adaptive>(threshold); }
std::unique_ptr<Policy> makeYalb() { return std::make_unique<Yalb>("it had the least YALB delay"); }
std::unique_ptr<Policy> makeNeuro() { return std::make_unique<Neuro>(); }

}  // namespace evenkeel
