#pragma once

#include <deque>
#include <map>
#include <optional>

#include "base/domain/hash.h"
#include "base/domain/move_state.h"

namespace evenkeel {

/// Tells a job's slowdown on another kind from its instructions a second. One that waits for memory runs
/// few, and loses less on a weak core.
class PaceModel {
 public:
  /// From a job that has run on both kinds.
  void learn(const PaceExample& example);
  /// From any running job, with its Prediction::family.
  void observe(Key family, std::string_view kind, double rate);

  /// By the family's own rates, or else by jobs that were moved, or else by all jobs' rates.
  /// `rate` is the job's on `from`, if it is running there.
  [[nodiscard]] std::optional<double> slowdown(Key family, std::string_view from, std::string_view to,
                                               std::optional<double> rate) const;
  [[nodiscard]] bool hasSeen(Key family, std::string_view kind) const {
    return logRates_.contains(mix(family, keyOf(kind)));
  }

 private:
  [[nodiscard]] std::optional<double> rateOf(Key family, std::string_view kind) const;

  std::deque<PaceExample> examples_;
  std::map<Key, double> logRates_;  ///< By family and kind.
};

}  // namespace evenkeel
