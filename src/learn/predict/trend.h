#pragma once

#include <vector>

#include "learn/predict/growth_curve.h"

namespace evenkeel {

/// What a trend assumes of the differences between its runs.
struct Assumptions {
  Prior prior;
  double versionVariance = 0;  ///< Of the level of one version of a script.
  std::uint64_t revision = 0;  ///< Changes with the above.
};

/// The simplest account of some runs that belong together: a growth curve, a level for each kind and each
/// version of the script, and what is left of each run. It keeps a bounded number of runs, of all sizes.
class Trend {
 public:
  void add(const Observation& run);
  /// Brings it up to date, which the functions below need.
  void refresh(const Assumptions& assumptions);

  /// What holds on every kind.
  [[nodiscard]] GrowthCurve::Height heightOf(const CommandShape& shape) const;
  [[nodiscard]] Belief believe(GrowthCurve::Height height, Key kind, const Prior& prior) const;
  /// How far above that belief the latest runs lie, and those whose commands are most like this one.
  [[nodiscard]] double recentShift() const { return recentShift_; }
  [[nodiscard]] double shiftOfAlike(const CommandShape& shape) const;

  [[nodiscard]] const GrowthCurve& curve() const { return curve_; }
  [[nodiscard]] std::size_t runsSeen() const { return runsSeen_; }

 private:
  struct Run {
    std::shared_ptr<const CommandShape> shape;
    Key kind = 0;
    Key sizeClass = 0;
    double logSeconds = 0;
    std::size_t newerInClass = 0;
    double height = 0;
    double left = 0;
  };
  /// How far each kind, or each version, lies from the common level.
  struct Offsets {
    struct Offset {
      Key of = 0;
      double value = 0;
      double variance = 0;
    };
    std::vector<Offset> seen;
    double commonVariance = 0;

    [[nodiscard]] const Offset* find(Key key) const;
    [[nodiscard]] double valueOf(Key key) const;
  };

  void fitCurve(const Assumptions& assumptions);
  void fitLevels(const Assumptions& assumptions);
  template <class KeyOf, class VarianceOf>
  void fitOffsets(Offsets& offsets, const KeyOf& keyOfRun, const VarianceOf& varianceOf);
  [[nodiscard]] double leftOf(const Run& run, const Prior& prior) const;

  std::vector<Run> runs_;
  std::size_t runsSeen_ = 0;
  /// How many runs had been seen at each of these steps.
  std::size_t curveAt_ = 0;
  std::size_t levelsAt_ = 0;
  std::size_t refreshedAt_ = 0;
  std::uint64_t revision_ = 0;

  GrowthCurve curve_;
  double level_ = 0;
  Offsets kinds_;
  Offsets versions_;
  double versionVariance_ = 0;
  double noise_ = 0;
  double recentShift_ = 0;
};

}  // namespace evenkeel
