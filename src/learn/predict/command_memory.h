#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "learn/predict/regression.h"

namespace evenkeel {

/// The times of exact commands. What the regression has to call noise is often a property of the
/// command that its words don't show, and it is there again when the same command runs again.
class CommandMemory {
 public:
  struct Recollection {
    Key kind = 0;
    Key version = 0;
    double count = 0;
    double logSeconds = 0;
    std::size_t changesKnown = 0;  ///< The regression's sudden changes that logSeconds includes.
    std::optional<double> atLeast;
  };

  void remember(Key command, const Observation& run, const Regression& regression);
  void rememberBound(Key command, const Observation& run);
  /// Times from other versions of its script count once some command has shown what the edit did.
  [[nodiscard]] std::vector<Recollection> recall(Key command, Key version) const;

  /// Corrects a belief about `kind`. `misses` holds, for each recollection, how far above the
  /// regression's mean it lies.
  [[nodiscard]] Belief correct(Belief belief, Key kind, std::span<const Recollection> recollections,
                               std::span<const double> misses) const;

 private:
  /// How much longer the same commands took after an edit.
  struct Shift {
    double count = 0;
    double logFactor = 0;
  };

  Recollection& entry(Key command, const Observation& run);

  std::unordered_map<Key, std::vector<Recollection>> commands_;
  std::unordered_map<Key, Shift> shifts_;
  double repeats_ = 0;
  double repeatVariance_ = 0.01;
};

}  // namespace evenkeel
