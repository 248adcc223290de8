#pragma once

#include "base/domain/units.h"
#include "learn/trained/regressors.h"

namespace evenkeel {

/// A weighted mean of estimators.
struct Blend {
  [[nodiscard]] double predict(const Point& point) const;

  std::vector<Regressor> members;
  std::vector<double> weights;
};

/// A model from `evenkeel model train`, which predicts a time from features and a device.
struct TimeModel {
  /// A device that it was not trained on gets the geometric mean of the others.
  [[nodiscard]] Seconds predict(const Features& features, std::string_view device) const;
  [[nodiscard]] double logSeconds(const Point& point) const;
  /// Whether every index in it is in range, as must be checked after reading one.
  [[nodiscard]] bool sound() const;

  Encoder encoder;
  std::vector<Blend> blends;  ///< One for all devices, or one for each.
  std::string description;
};

}  // namespace evenkeel
