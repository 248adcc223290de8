#include "engine/policies/plan/lone_jobs.h"

#include <algorithm>

#include "engine/policies/plan/turns.h"
#include "engine/scheduler/lanes.h"

namespace evenkeel {
namespace {

constexpr std::size_t kNone = ~std::size_t{0};
/// Stands in for a pool that a job cannot use, so that the matching always has a solution.
constexpr double kProhibitive = 1e15;

/// A job that is k-th from the end of a lane adds its time to k finishing times. So the least sum
/// of finishing times is a minimum-cost matching of jobs to such seats, found by the Hungarian method.
class StreamPlan {
 public:
  StreamPlan(const World& world, std::span<const Batch* const> batches, std::span<const Seconds> backlog,
             std::span<const double> crowding)
      : batches_(batches), lanes_(lanesOf(world, *batches[0])), crowding_(crowding) {
    for (Lane& lane : lanes_) {
      if (lane.freeIn > Seconds{0}) lane.freeIn += backlog[lane.pool];
    }
    // No pool needs more lanes than there are jobs.
    const auto preference = [&](const Lane& lane) {
      return std::tuple(lane.freeIn, lane.sharers, world.fleet[lane.device].usedSlots);
    };
    std::stable_sort(lanes_.begin(), lanes_.end(),
                     [&](const Lane& a, const Lane& b) { return preference(a) < preference(b); });
    std::vector<std::size_t> kept(backlog.size());
    std::erase_if(lanes_, [&](const Lane& lane) {
      return world.reservedAgainst(*batches[0], lane.device) != nullptr || ++kept[lane.pool] > batches.size();
    });
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) seats_.push_back({lane, 1});
    for (const Batch* batch : batches)
      times_.push_back(hopefulTimes(world.predict(*batch, batch->waiting.first())));
    jobDuals_.resize(batches.size());
    for (std::size_t job = 0; job < batches.size() && !lanes_.empty(); ++job) seat(job);
  }

  void start(Round& round) {
    const World& world = round.world();
    Reason reason{.rule = "a batch of one job goes where it adds least to the waiting of all such jobs",
                  .options = std::vector<Reason::Option>(crowding_.size())};
    for (const Lane& lane : lanes_) {
      if (!reason.options[lane.pool].bookedFor) reason.options[lane.pool].bookedFor = lane.freeIn;
    }
    std::vector<Seat> taken = seats_;
    std::erase_if(taken, [](const Seat& seat) { return seat.job == kNone; });
    const auto rank = [&](const Seat& seat) {
      return std::pair(agedTime(timeOf(seat.job, seat.lane), world.now - batches_[seat.job]->submitted),
                       seat.job);
    };
    std::sort(taken.begin(), taken.end(), [&](const Seat& a, const Seat& b) { return rank(a) < rank(b); });
    Seconds recheck = kForever;
    for (const Seat& seat : taken) {
      const Batch& batch = *batches_[seat.job];
      Lane& lane = lanes_[seat.lane];
      if (lane.freeIn == Seconds{0} &&
          round.propose({batch.id, batch.waiting.first()}, lane.device, reason)) {
        lane.freeIn = timeOf(seat.job, seat.lane) + Seconds{1e-9};
      } else {
        recheck = std::min(recheck, (lane.freeIn + timeOf(seat.job, seat.lane)) / 4);
      }
    }
    for (const DeviceId device : world.devicesWithRoom(*batches_[0])) {
      round.wakeIn(recheck);
      if (world.reservedAgainst(*batches_[0], device) == nullptr) continue;
      for (const Batch* batch : batches_) {
        if (batch->ready())
          round.propose({batch->id, batch->waiting.first()}, device,
                        {.rule = "it fits in the gap before a wide job"});
      }
    }
  }

 private:
  struct Seat {
    std::size_t lane = 0;
    int fromEnd = 1;
    std::size_t job = kNone;
    double dual = 0;
  };

  [[nodiscard]] Seconds timeOf(std::size_t job, std::size_t lane) const {
    return times_[job][lanes_[lane].pool];
  }

  [[nodiscard]] double costOf(std::size_t job, const Seat& seat) const {
    const Lane& lane = lanes_[seat.lane];
    const Seconds time = timeOf(job, seat.lane);
    const Seconds cost =
        lane.freeIn + costOfSharing(lane.sharers, time) + time * (seat.fromEnd + crowding_[lane.pool]);
    return std::min(cost.count(), kProhibitive);
  }

  /// Adds one job along the cheapest chain of displacements.
  void seat(std::size_t newcomer) {
    std::vector<double> distance(seats_.size(), kForever.count());
    std::vector<std::size_t> before(seats_.size(), kNone);
    std::vector<bool> settled(seats_.size());
    std::size_t last = kNone;
    for (std::size_t job = newcomer; job != kNone; job = seats_[last].job) {
      const double reached = last == kNone ? 0 : distance[last];
      std::size_t nearest = kNone;
      for (std::size_t s = 0; s < seats_.size(); ++s) {
        if (settled[s]) continue;
        const double through = reached + costOf(job, seats_[s]) - jobDuals_[job] - seats_[s].dual;
        if (through < distance[s]) std::tie(distance[s], before[s]) = std::pair(through, last);
        if (nearest == kNone || distance[s] < distance[nearest]) nearest = s;
      }
      last = nearest;
      settled[last] = true;
    }
    jobDuals_[newcomer] = distance[last];
    for (std::size_t s = 0; s < seats_.size(); ++s) {
      if (!settled[s] || s == last) continue;
      jobDuals_[seats_[s].job] += distance[last] - distance[s];
      seats_[s].dual -= distance[last] - distance[s];
    }
    for (std::size_t s = last; s != kNone; s = before[s])
      seats_[s].job = before[s] == kNone ? newcomer : seats_[before[s]].job;
    // A lane's next seat costs more than this one, so it is needed only now.
    seats_.push_back({seats_[last].lane, seats_[last].fromEnd + 1});
  }

  std::span<const Batch* const> batches_;
  std::vector<Lane> lanes_;
  std::span<const double> crowding_;
  std::vector<std::vector<Seconds>> times_;
  std::vector<Seat> seats_;
  std::vector<double> jobDuals_;
};

}  // namespace

void placeLoneJobs(Round& round, std::span<const Batch* const> batches, std::span<const Seconds> backlog,
                   std::span<const double> crowding) {
  StreamPlan(round.world(), batches, backlog, crowding).start(round);
}

}  // namespace evenkeel
