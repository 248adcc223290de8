#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace evenkeel {

/// One batch's waiting jobs and the lanes they can use, as plain numbers for the inner loops.
/// The aim is the least of: the jobs' joules + timePrice x the seconds until the last one ends.
struct Packing {
  struct Lane {
    std::uint32_t pool = 0;
    double freeIn = 0;
  };

  std::size_t jobs = 0;
  std::size_t pools = 0;
  std::vector<Lane> lanes;
  std::vector<double> seconds;  ///< By job, then pool. Infinite where the job cannot run.
  std::vector<double> joules;   ///< Above idle, laid out alike. Empty when only time counts.
  double timePrice = 1;

  [[nodiscard]] double time(std::size_t job, std::size_t pool) const { return seconds[job * pools + pool]; }
  [[nodiscard]] double energy(std::size_t job, std::size_t pool) const {
    return joules.empty() ? 0 : joules[job * pools + pool];
  }
};

/// The lane of each job.
using Assignment = std::vector<std::uint32_t>;

struct Outlook {
  double end = 0;
  double joules = 0;
  std::vector<double> laneEnds;

  [[nodiscard]] double cost(const Packing& packing) const { return joules + packing.timePrice * end; }
};

Outlook outlookOf(const Packing& packing, const Assignment& assignment);

/// What a second of each pool is worth, from the relaxed problem in which jobs can be divided.
/// A job is then best placed where its price is least, which is where it is *relatively* fastest.
struct Prices {
  std::vector<double> perSecond;
  double end = 0;

  [[nodiscard]] double of(const Packing& packing, std::size_t job, std::size_t pool) const {
    return packing.energy(job, pool) + perSecond[pool] * packing.time(job, pool);
  }
  /// The least price in any other pool.
  [[nodiscard]] double elsewhere(const Packing& packing, std::size_t job, std::size_t pool) const;
};

/// Starts from `prices` if it holds earlier ones.
void findPrices(const Packing& packing, Prices& prices);

/// Prices at which the pools just end by `end`, whatever that makes time worth.
Prices pricesToEndBy(const Packing& packing, double end);

/// The best of a few greedy assignments under these prices.
Assignment assignByPrice(const Packing& packing, const Prices& prices);

/// Improves the assignment by moves and swaps, looking at about `steps` of them.
void improve(const Packing& packing, const Prices& prices, std::size_t steps, std::uint64_t seed,
             Assignment& assignment);

/// Saves energy by moves and swaps that keep every lane within `end`.
void economise(const Packing& packing, double end, std::size_t steps, Assignment& assignment);

/// All of the above. `prices` carries over from one call to the next.
Assignment solve(const Packing& packing, Prices& prices, std::size_t steps, std::uint64_t seed);
/// The cheapest assignment found that ends within `end`, or else the fastest.
Assignment solveToEndBy(const Packing& packing, double end, std::size_t steps, std::uint64_t seed);

}  // namespace evenkeel
