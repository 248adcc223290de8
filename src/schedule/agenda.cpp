// The plan ahead, for people to look at. Jobs still get their devices only as they start.
#include <algorithm>

#include "schedule/lanes.h"
#include "schedule/scheduler.h"

namespace evenkeel {
namespace {

constexpr std::size_t kMostBookings = 2000;
constexpr std::size_t kMostBatches = 100;

class Agenda {
 public:
  explicit Agenda(const Board& board) : board_(board) {
    for (const auto& [id, attempt] : board.attempts) {
      const Seconds elapsed = board.now - attempt.started;
      if (bookings.size() < kMostBookings)
        bookings.push_back({attempt.job, board.fleet[attempt.devices[0]].device.name, -elapsed,
                            elapsed + board.remaining(attempt), true});
    }
  }

  void add(const Batch& batch, std::vector<Intention> intentions) {
    std::vector<Lane> lanes = lanesOf(board_, batch);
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
    const std::vector<Prediction> times = board_.predict(batch, job.job);
    const auto endOn = [&](const Lane& lane) {
      const bool meant =
          !planned || (lane.pool == job.pool && job.device.value_or(lane.device) == lane.device);
      return meant ? lane.freeIn + times[lane.pool].mean() : kForever;
    };
    const auto lane = std::min_element(lanes.begin(), lanes.end(),
                                       [&](const Lane& a, const Lane& b) { return endOn(a) < endOn(b); });
    if (lane == lanes.end() || endOn(*lane) == kForever) return;
    bookings.push_back({{batch.id, job.job},
                        board_.fleet[lane->device].device.name,
                        lane->freeIn,
                        times[lane->pool].mean()});
    lane->freeIn = endOn(*lane);
  }

  const Board& board_;
  std::map<DeviceId, Seconds> bookedUntil_;
};

}  // namespace

std::vector<Booking> Scheduler::agenda() const {
  Agenda agenda(board_);
  for (const auto& [key, tier] : tiers_) {
    std::vector<BatchId> order =
        tier.policy->servedBefore({std::numeric_limits<std::uint32_t>::max()}, tier.ready);
    order.resize(std::min(order.size(), kMostBatches));
    for (const BatchId id : order) {
      if (tier.ready.contains(id) && agenda.bookings.size() < kMostBookings)
        agenda.add(board_.batches.at(id), tier.policy->intentions(board_.batches.at(id)));
    }
  }
  return std::move(agenda.bookings);
}

}  // namespace evenkeel
