#include "policy/stream_plan.h"

#include <algorithm>
#include <numeric>

#include "schedule/lanes.h"

namespace evenkeel {
namespace {

/// Each lane runs its jobs shortest first, so a job costs its own wait and its time for all behind it.
class StreamPlan {
 public:
  StreamPlan(const Board& board, std::span<const Batch* const> batches, std::span<const Seconds> backlog,
             double crowding)
      : batches_(batches), lanes_(lanesOf(board, *batches[0])), crowding_(crowding) {
    for (Lane& lane : lanes_) {
      if (lane.freeIn > Seconds{0}) lane.freeIn += backlog[lane.pool];
    }
    // No pool needs more lanes than there are jobs.
    std::stable_sort(lanes_.begin(), lanes_.end(),
                     [](const Lane& a, const Lane& b) { return a.freeIn < b.freeIn; });
    std::vector<std::size_t> kept(backlog.size());
    std::erase_if(lanes_, [&](const Lane& lane) {
      return board.reservedAgainst(*batches[0], lane.device) || ++kept[lane.pool] > batches.size();
    });
    queues_.resize(lanes_.size());
    for (const Batch* batch : batches) {
      std::vector<Seconds>& times = times_.emplace_back();
      for (const Prediction& prediction : board.predict(*batch, batch->waiting.first()))
        times.push_back(prediction.hopeful());
      waited_.push_back(board.now - batch->submitted);
    }
  }

  void solve() {
    constexpr int kPasses = 3;
    std::vector<std::size_t> laneOf(batches_.size(), lanes_.size());
    for (int pass = 0; pass < (batches_.size() == 1 ? 1 : kPasses); ++pass) {
      for (std::size_t job = 0; job < batches_.size(); ++job) {
        if (laneOf[job] < lanes_.size()) std::erase(queues_[laneOf[job]], job);
        laneOf[job] = cheapestLane(job);
        if (laneOf[job] < lanes_.size()) queues_[laneOf[job]].push_back(job);
      }
    }
  }

  void start(Round& round) {
    Reason reason{.rule = "where it adds least to the waiting of all lone jobs",
                  .options = std::vector<Reason::Option>(times_[0].size())};
    for (auto lane = lanes_.rbegin(); lane != lanes_.rend(); ++lane)
      reason.options[lane->pool].bookedFor = lane->freeIn;
    Seconds recheck = kForever;
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
      std::vector<std::size_t>& queue = queues_[lane];
      std::stable_sort(queue.begin(), queue.end(),
                       [&](auto a, auto b) { return rank(a, lane) < rank(b, lane); });
      for (const std::size_t job : queue) {
        const Batch& batch = *batches_[job];
        if (lanes_[lane].freeIn > Seconds{0} ||
            !round.propose({batch.id, batch.waiting.first()}, lanes_[lane].device, reason)) {
          recheck = std::min(recheck, (lanes_[lane].freeIn + timeOf(job, lane)) / 4);
        } else {
          lanes_[lane].freeIn = timeOf(job, lane) + Seconds{1e-9};
        }
      }
    }
    for (const DeviceId device : round.board().devicesWithRoom(*batches_[0])) {
      round.wakeIn(recheck);
      if (!round.board().reservedAgainst(*batches_[0], device)) continue;
      for (const Batch* batch : batches_) {
        if (batch->ready())
          round.propose({batch->id, batch->waiting.first()}, device,
                        {.rule = "it fits in the gap before a wide job"});
      }
    }
  }

 private:
  [[nodiscard]] Seconds timeOf(std::size_t job, std::size_t lane) const {
    return times_[job][lanes_[lane].pool];
  }
  [[nodiscard]] Seconds rank(std::size_t job, std::size_t lane) const {
    return agedTime(timeOf(job, lane), waited_[job]);
  }

  [[nodiscard]] std::size_t cheapestLane(std::size_t job) const {
    std::size_t best = lanes_.size();
    Seconds least = kForever;
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
      Seconds cost = lanes_[lane].freeIn + timeOf(job, lane) * (1 + crowding_);
      for (const std::size_t other : queues_[lane]) cost += std::min(timeOf(job, lane), timeOf(other, lane));
      if (cost >= least) continue;
      least = cost;
      best = lane;
    }
    return best;
  }

  std::span<const Batch* const> batches_;
  std::vector<Lane> lanes_;
  double crowding_;
  std::vector<std::vector<Seconds>> times_;
  std::vector<Seconds> waited_;
  std::vector<std::vector<std::size_t>> queues_;
};

}  // namespace

void placeLoneJobs(Round& round, std::span<const Batch* const> batches, std::span<const Seconds> backlog,
                   double crowding) {
  StreamPlan plan(round.board(), batches, backlog, crowding);
  plan.solve();
  plan.start(round);
}

}  // namespace evenkeel
