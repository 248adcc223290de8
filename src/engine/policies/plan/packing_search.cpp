#include <algorithm>
#include <limits>
#include <optional>

#include "base/domain/hash.h"
#include "base/domain/random.h"
#include "engine/policies/plan/packing.h"

namespace evenkeel {
namespace {

constexpr std::size_t kSwapsPerLook = 24;

class Search {
 public:
  Search(const Packing& packing, const Assignment& start, std::uint64_t seed)
      : packing_(packing),
        jobsOn_(packing.lanes.size()),
        ends_(outlookOf(packing, start).laneEnds),
        random_(seed) {
    for (std::uint32_t job = 0; job < packing.jobs; ++job) jobsOn_[start[job]].push_back(job);
  }

  /// Lowers a smooth stand-in for the true cost, in which a lane's price climbs as the power
  /// 2^Sharpness of its end. Unlike the latest end, it rewards every step towards balance.
  template <int Sharpness>
  void smooth(const Prices& prices, std::size_t steps) {
    const double scale = 1 / std::max(ends_[latestLane()], 1e-12);
    const double leastPrice = 0.02 * packing_.timePrice / static_cast<double>(packing_.lanes.size());
    const auto cost = [&](std::size_t lane, double end) {
      double power = end * scale;
#pragma GCC unroll 8
      for (int i = 0; i < Sharpness; ++i) power *= power;
      return std::max(prices.perSecond[poolOf(lane)], leastPrice) * power / (scale * (1 << Sharpness));
    };
    for (const std::size_t limit = steps_ + steps; steps_ < limit;) {
      steps_ += 4;
      const std::size_t from = pickLane(true);
      const std::size_t to = pickLane(false);
      if (from == to || jobsOn_[from].empty()) continue;
      const double before = cost(from, ends_[from]) + cost(to, ends_[to]);
      const auto change = bestChange(from, random_.below(jobsOn_[from].size()), to, [&](double a, double b) {
        return cost(from, a) + cost(to, b) - before * (1 - 1e-12);
      });
      if (change.gain > 0) apply(change);
    }
  }

  /// Lowers the true cost by relieving the lane that ends last, for as long as that works.
  void sharpen(std::size_t steps) {
    for (const std::size_t limit = steps_ + steps; steps_ < limit;) {
      const std::size_t from = latestLane();
      steps_ += ends_.size();
      Change best;
      for (std::size_t to = 0; to < ends_.size() && steps_ < limit; ++to) {
        for (std::size_t at = 0; at < jobsOn_[from].size() && to != from; ++at) {
          const Change change = bestChange(from, at, to, [&](double a, double b) {
            return packing_.timePrice * (std::max(a, b) - ends_[from] * (1 - 1e-9));
          });
          if (change.gain > best.gain) best = change;
        }
      }
      if (best.gain <= 0) return;
      apply(best);
    }
  }

  void economise(double end, std::size_t steps) {
    for (const std::size_t limit = steps_ + steps; steps_ < limit;) {
      steps_ += 4;
      const std::size_t from = random_.below(ends_.size());
      const std::size_t to = random_.below(ends_.size());
      if (poolOf(from) == poolOf(to) || jobsOn_[from].empty()) continue;
      const Change change =
          bestChange(from, random_.below(jobsOn_[from].size()), to, [&](double a, double b) {
            return std::max(a, b) > end ? std::numeric_limits<double>::infinity() : 0;
          });
      if (change.gain > 0) apply(change);
    }
  }

  [[nodiscard]] Assignment assignment() const {
    Assignment result(packing_.jobs);
    for (std::uint32_t lane = 0; lane < jobsOn_.size(); ++lane) {
      for (const std::uint32_t job : jobsOn_[lane]) result[job] = lane;
    }
    return result;
  }

 private:
  /// The job at `at` goes from one lane to another, and the job at `back` there returns, if given.
  struct Change {
    double gain = 0;
    std::size_t from = 0;
    std::size_t at = 0;
    std::size_t to = 0;
    std::optional<std::size_t> back;
  };

  [[nodiscard]] std::size_t poolOf(std::size_t lane) const { return packing_.lanes[lane].pool; }

  [[nodiscard]] std::size_t latestLane() const {
    std::size_t latest = 0;
    for (std::size_t lane = 0; lane < ends_.size(); ++lane) {
      if (!jobsOn_[lane].empty() && (jobsOn_[latest].empty() || ends_[lane] > ends_[latest])) latest = lane;
    }
    return latest;
  }

  std::size_t pickLane(bool late) {
    const std::size_t a = random_.below(ends_.size());
    const std::size_t b = random_.below(ends_.size());
    return (ends_[a] > ends_[b]) == late ? a : b;
  }

  /// `rise` gives the growth in cost for new ends of the two lanes.
  template <class Rise>
  Change bestChange(std::size_t from, std::size_t at, std::size_t to, const Rise& rise) {
    const std::size_t source = poolOf(from);
    const std::size_t target = poolOf(to);
    const std::uint32_t job = jobsOn_[from][at];
    Change best{.from = from, .at = at, .to = to};
    ++steps_;
    if (packing_.time(job, target) == std::numeric_limits<double>::infinity()) return best;
    const double fromEnd = ends_[from] - packing_.time(job, source);
    const double toEnd = ends_[to] + packing_.time(job, target);
    const double joules = packing_.energy(job, target) - packing_.energy(job, source);
    best.gain = -joules - rise(fromEnd, toEnd);

    const std::vector<std::uint32_t>& others = jobsOn_[to];
    const std::size_t count = std::min(others.size(), kSwapsPerLook);
    const std::size_t first = others.size() > count ? random_.below(others.size() - count + 1) : 0;
    steps_ += count;
    // In a large batch each job's times are a cache miss. Asked for together, they overlap.
    for (std::size_t back = first; back < first + count; ++back)
      __builtin_prefetch(&packing_.seconds[others[back] * packing_.pools + target]);
    for (std::size_t back = first; back < first + count; ++back) {
      const std::uint32_t other = others[back];
      const double gain = packing_.energy(other, target) - packing_.energy(other, source) - joules -
                          rise(fromEnd + packing_.time(other, source), toEnd - packing_.time(other, target));
      if (!(gain > best.gain)) continue;
      best.gain = gain;
      best.back = back;
    }
    return best;
  }

  void transfer(std::size_t from, std::size_t at, std::size_t to) {
    const std::uint32_t job = std::exchange(jobsOn_[from][at], jobsOn_[from].back());
    jobsOn_[from].pop_back();
    jobsOn_[to].push_back(job);
    ends_[from] -= packing_.time(job, poolOf(from));
    ends_[to] += packing_.time(job, poolOf(to));
  }

  void apply(const Change& change) {
    transfer(change.from, change.at, change.to);
    if (change.back) transfer(change.to, *change.back, change.from);
  }

  const Packing& packing_;
  std::vector<std::vector<std::uint32_t>> jobsOn_;
  std::vector<double> ends_;
  Random random_;
  std::size_t steps_ = 0;
};

}  // namespace

void economise(const Packing& packing, double end, std::size_t steps, Assignment& assignment) {
  Search search(packing, assignment, 0);
  search.economise(end, std::min(steps, 2000 * packing.jobs));
  assignment = search.assignment();
}

void improve(const Packing& packing, const Prices& prices, std::size_t steps, std::uint64_t seed,
             Assignment& assignment) {
  if (packing.lanes.size() < 2) return;
  // One pass is enough to settle; further passes shake the result loose and settle it again.
  const std::size_t pass = std::min(steps, 600 * packing.jobs);
  double least = outlookOf(packing, assignment).cost(packing);
  Search search(packing, assignment, seed);
  for (std::size_t spent = 0; spent + pass <= steps && pass > 0; spent += pass) {
    search.smooth<3>(prices, pass / 4);
    search.smooth<5>(prices, pass / 4);
    search.smooth<7>(prices, pass / 4);
    search.sharpen(pass / 4);
    Assignment found = search.assignment();
    const double cost = outlookOf(packing, found).cost(packing);
    if (cost > least) continue;
    least = cost;
    assignment = std::move(found);
  }
}

}  // namespace evenkeel
