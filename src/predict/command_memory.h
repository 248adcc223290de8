#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "predict/regression.h"

namespace evenkeel {

/// The times of exact commands. What the regression has to call noise is often a property of the
/// command that its words don't show, and it is there again when the same command runs again.
class CommandMemory {
 public:
  struct Recollection {
    Key kind = 0;
    double count = 0;
    double logSeconds = 0;
    std::size_t changesKnown = 0;  ///< The regression's sudden changes that logSeconds includes.
    std::optional<double> atLeast;
  };

  void remember(Key command, Key kind, double logSeconds, const Regression& regression);
  void rememberBound(Key command, Key kind, double logSeconds);
  [[nodiscard]] std::span<const Recollection> recall(Key command) const;

  /// Corrects a belief about `kind`. `misses` holds, for each recollection, how far above the
  /// regression's mean it lies.
  [[nodiscard]] Belief correct(Belief belief, Key kind, std::span<const Recollection> recollections,
                               std::span<const double> misses) const;

 private:
  Recollection& entry(Key command, Key kind);

  std::unordered_map<Key, std::vector<Recollection>> commands_;
  double repeats_ = 0;
  double repeatVariance_ = 0.01;
};

}  // namespace evenkeel
