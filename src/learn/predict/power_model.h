#pragma once

#include <optional>
#include <set>

#include "base/domain/prediction.h"
#include "learn/predict/regression.h"

namespace evenkeel {

/// What one program's jobs draw on each kind. Settings matter to it much as they do to time, but a
/// job's size hardly does.
class PowerModel {
 public:
  void observe(Terms terms, Key kind, Watts power);
  /// Sets the power of the answers for the kinds on which some has been seen.
  void predict(const Terms& terms, std::span<const Key> kinds, std::span<Prediction> answers);

 private:
  std::optional<Regression> regression_;
  std::set<Key> kinds_;
};

}  // namespace evenkeel
