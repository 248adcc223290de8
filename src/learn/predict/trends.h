#pragma once

#include <span>
#include <unordered_map>

#include "learn/predict/familiarity.h"
#include "learn/predict/rules.h"
#include "learn/predict/trend.h"

namespace evenkeel {

/// Runs of one task have the same subcommand, and their scripts lie in the same place.
inline Key taskOf(const CommandShape& shape) { return mix(shape.subcommand, shape.location); }

/// One program's trends: of all its runs, and of each subcommand, task and setup.
class Trends {
 public:
  void add(const Observation& run, Key setup);
  /// Adds, for each kind, the opinions of those of its rules that have weight.
  void opine(const CommandShape& shape, Key setup, std::span<const Key> kinds, const Assumptions& assumptions,
             const ByRule<double>& weights, std::span<Opinions> opinions);

  [[nodiscard]] const Familiarity& familiarity() const { return familiarity_; }

 private:
  /// The narrower trend of that name, unless it has no runs or the very same.
  Trend& within(Trend& wider, Key name);

  Trend whole_;
  std::unordered_map<Key, Trend> parts_;
  Familiarity familiarity_;
};

}  // namespace evenkeel
