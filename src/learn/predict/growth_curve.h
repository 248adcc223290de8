#pragma once

#include <span>
#include <vector>

#include "learn/predict/belief.h"

namespace evenkeel {

/// How time grows with one amount of a command: a fixed cost, plus a rate times the amount or some power
/// of it. Which amount, which power and where the rate overtakes the fixed cost are all uncertain, so this
/// holds a sample of the curves that fit the runs. No growth at all is one of them.
class GrowthCurve {
 public:
  struct Point {
    const CommandShape* shape = nullptr;
    double logSeconds = 0;  ///< Less what is expected of its kind.
    std::size_t group = 0;  ///< Runs of one group share a level.
  };
  /// In log time, above the average of the points.
  struct Height {
    double value = 0;
    double variance = 0;
  };

  GrowthCurve() = default;
  /// `groupVariances` says how far each group's level may lie from the common one.
  GrowthCurve(std::span<const Point> points, std::span<const double> groupVariances);

  [[nodiscard]] Height at(const CommandShape& shape) const;
  /// How far outside those of the points, in logarithms, the command's amounts lie that might matter.
  [[nodiscard]] double distanceTo(const CommandShape& shape) const;
  [[nodiscard]] bool reads(Key place) const;

  /// The logarithms of one amount among the points.
  struct Axis {
    Key place = 0;
    double centre = 0;
    double least = 0;
    double most = 0;
  };
  /// log(1 + (amount / knee)^power) - offset.
  struct Curve {
    std::size_t axis = 0;
    double power = 0;  ///< Zero for no growth.
    double logKnee = 0;
    double offset = 0;
    double weight = 0;
  };

 private:
  std::vector<Axis> axes_;
  std::vector<Curve> curves_;
  double doubtOfDistance_ = 0;
};

}  // namespace evenkeel
