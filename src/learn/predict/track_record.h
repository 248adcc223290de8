#pragma once

#include <unordered_map>

#include "learn/predict/rules.h"

namespace evenkeel {

/// How well each rule has predicted one program, and each of its tasks, and so how much each is heeded.
class TrackRecord {
 public:
  /// Zero for a rule that is not worth asking.
  [[nodiscard]] ByRule<double> weightsFor(Key task) const;
  /// `blended` is what was made of the opinions.
  void score(Key task, const Opinions& opinions, const Belief& blended, double logSeconds);
  /// After a sudden change, which only the regression follows at once.
  void favourRegression();

 private:
  /// How much worse than the best rule each has done lately, as a log likelihood.
  struct Regrets {
    ByRule<double> of{};
    double usualMiss = 0;
    double runs = 0;
  };

  Regrets program_;
  std::unordered_map<Key, Regrets> tasks_;
};

/// One belief from the opinions. A rule that is unsure of this command counts for less.
Belief blend(const Opinions& opinions, const ByRule<double>& weights);

}  // namespace evenkeel
