#include "engine/policies/lsf.h"

#include <algorithm>

#include "base/domain/hash.h"

namespace evenkeel {
namespace {

constexpr std::size_t kRatesKept = 100'000;

bool isBoard(const World& world, DeviceId device) { return world.fleet[device].device.role == "board"; }

class Lsf final : public Policy {
 public:
  void place(Round& round, const std::set<BatchId>& ready) override {
    const World& world = round.world();
    for (auto id = ready.begin(); id != ready.end() && !world.full(); ++id) {
      const Batch& batch = world.batches.at(*id);
      for (JobNumber job = batch.waiting.first(); job != 0 && start(round, batch, job);)
        job = batch.waiting.first();
    }
  }

  void placeAndMove(Round& round, const std::set<BatchId>& ready, const std::set<BatchId>& movable) override {
    place(round, ready);
    const World& world = round.world();
    if (world.full()) return;
    std::ptrdiff_t waiting = 0;
    for (const BatchId id : ready)
      waiting += static_cast<std::ptrdiff_t>(world.batches.at(id).waiting.size());
    std::vector<std::tuple<double, Instant, AttemptId>> onServers;
    for (const auto& [id, attempt] : world.attempts) {
      if (attempt.pendingMove) --waiting;
      if (movable.contains(attempt.job.batch) && !isBoard(world, attempt.devices[0]))
        onServers.emplace_back(rateOf(world, attempt), attempt.started, id);
    }
    std::sort(onServers.begin(), onServers.end());
    for (const auto& [rate, started, id] : onServers) {
      if (waiting <= 0) return;
      const char* rule = rate < kForever.count()
                             ? "the server was full, and it ran the fewest instructions a second"
                             : "the server was full, and it had run longest";
      for (const DeviceId device : std::set(world.fleet.withFreeSlots())) {
        if (isBoard(world, device) && round.move(id, device, rule)) --waiting;
      }
    }
  }

  void attemptEnded(const World& world, const Attempt& attempt, const AttemptResult& /*result*/) override {
    if (rates_.size() == kRatesKept) rates_.clear();
    if (attempt.pace && attempt.pace->rate > 0 && !isBoard(world, attempt.devices[0]))
      rates_[programOf(world, attempt)] = attempt.pace->rate;
  }

 private:
  /// A board starts a job only if no server could.
  static bool start(Round& round, const Batch& batch, JobNumber job) {
    const World& world = round.world();
    const bool anyServer = std::any_of(batch.pools().begin(), batch.pools().end(), [&](const Pool& pool) {
      return std::any_of(pool.devices.begin(), pool.devices.end(), [&](DeviceId device) {
        return !isBoard(world, device) && world.accepts(batch, job, device);
      });
    });
    const std::vector<DeviceId> open = world.devicesWithRoom(batch);
    return std::any_of(open.begin(), open.end(), [&](DeviceId device) {
      return (!anyServer || !isBoard(world, device)) &&
             round.propose({batch.id, job}, device,
                           {.rule = anyServer ? "the first server with room" : "no server can run it"});
    });
  }

  static Key programOf(const World& world, const Attempt& attempt) {
    return keyOf(world.batches.at(attempt.job.batch).job(attempt.job.number).spec.command.text);
  }

  /// Infinite if there is no figure yet.
  [[nodiscard]] double rateOf(const World& world, const Attempt& attempt) const {
    if (attempt.pace && attempt.pace->rate > 0) return attempt.pace->rate;
    const auto stored = rates_.find(programOf(world, attempt));
    return stored == rates_.end() ? kForever.count() : stored->second;
  }

  std::map<Key, double> rates_;
};

}  // namespace

std::unique_ptr<Policy> makeLsf() { return std::make_unique<Lsf>(); }

}  // namespace evenkeel
