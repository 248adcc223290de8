#pragma once

#include <unordered_map>
#include <vector>

#include "learn/predict/growth_curve.h"

namespace evenkeel {

/// Which values each place of a program's commands has had in its runs.
class Familiarity {
 public:
  struct Range {
    double least = 0;
    double most = 0;
  };
  /// Only the first few values are kept, and a place with more has no settings.
  struct Values {
    std::vector<Key> first;
    std::size_t runs = 0;
    std::size_t misses = 0;  ///< Runs whose value was not among them yet.
  };

  void add(const CommandShape& shape);

  /// What the parts of a command that are unlike any run's may add to its log time, beyond what `curve` says.
  [[nodiscard]] GrowthCurve::Height surpriseOf(const CommandShape& shape, const GrowthCurve& curve) const;

  /// How far its numbers and the size of its inputs lie outside those of the runs, in logarithms.
  [[nodiscard]] double distanceTo(const CommandShape& shape) const;

  /// These two are null for a place that no run has had.
  [[nodiscard]] const Range* rangeAt(Key place) const;
  [[nodiscard]] const Values* valuesAt(Key place) const;
  [[nodiscard]] std::size_t runs() const { return runs_; }

 private:
  std::unordered_map<Key, Range> ranges_;
  std::unordered_map<Key, Values> values_;
  std::size_t runs_ = 0;
};

}  // namespace evenkeel
