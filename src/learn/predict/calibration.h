#pragma once

#include <deque>

#include "base/domain/prediction.h"
#include "learn/predict/belief.h"

namespace evenkeel {

/// Turns beliefs into predictions whose range holds four times in five, where the misses are not Gaussian:
/// where some runs are far slower, say, or a program has two modes that its command does not show.
class Calibration {
 public:
  void observe(const Belief& belief, double logSeconds);
  [[nodiscard]] Prediction predictionOf(const Belief& belief) const;

 private:
  /// How far one end of the range lies from the median, over where a Gaussian's would.
  struct Reach {
    double ofMisses = 1;    ///< Going by the latest misses.
    double correction = 1;  ///< Grows whenever a run falls beyond that end, and shrinks otherwise.

    void correct(bool passed);
  };

  void summarise();

  std::deque<double> misses_;  ///< The latest, in stated deviations.
  std::size_t observed_ = 0;
  Reach below_;
  Reach above_;
  double wildRuns_ = 0;
  double meanOverMedian_ = 1;  ///< Of those runs.
};

}  // namespace evenkeel
