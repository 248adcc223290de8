#pragma once

#include "engine/policies/plan/draft.h"

namespace evenkeel {

/// Short jobs to run ahead of a plan, for what they would teach.
///
/// A family of jobs is probed in a pool where the work that a surprise could move to a better kind
/// outweighs what running its shortest job there may waste. A long job that might overrun the whole
/// plan gives way to a probe in any case, and so does any job to a program that has never run.
class Probes {
 public:
  /// `end` is the plan's length.
  Probes(const Draft& draft, const Prices& prices, double end)
      : draft_(draft), prices_(prices), end_(end), taken_(draft.jobs.size()) {}

  /// At most one for each of the `leading` jobs, which the pool's lanes would otherwise start next,
  /// or one for a pool that the plan leaves unused.
  std::vector<std::size_t> choose(std::size_t pool, const std::vector<std::size_t>& leading);

 private:
  struct Family {
    std::vector<std::size_t> jobs;  ///< A heap, with the shortest first.
    double worth = 0;               ///< What a probe is expected to gain, over what it may waste.
    bool probed = false;
  };

  [[nodiscard]] double worthOf(const Family& family, std::size_t pool) const;
  [[nodiscard]] double doubtOfKind(std::size_t job, std::size_t pool) const;
  [[nodiscard]] std::vector<Family> uncertainFamilies(std::size_t pool) const;
  [[nodiscard]] auto longer(std::size_t pool) const {
    return [this, pool](std::size_t a, std::size_t b) {
      return std::pair(draft_.packing.time(a, pool), a) > std::pair(draft_.packing.time(b, pool), b);
    };
  }

  const Draft& draft_;
  const Prices& prices_;
  double end_;
  std::vector<bool> taken_;
  std::set<std::uint64_t> programsStarted_ = draft_.programsRunning;
};

}  // namespace evenkeel
