#pragma once

#include "extras/kernels/train/recipe.h"

namespace evenkeel {

/// Rahmani et al.'s three steps: importance in a forest, correlation, and recursive elimination.
struct Selection {
  struct Feature {
    std::string name;
    double importance = 0;
    std::string droppedFor;  ///< Empty if it is kept.
  };
  struct Step {
    std::size_t features = 0;
    double meanError = 0;
  };

  [[nodiscard]] std::vector<std::string> kept() const;

  std::vector<Feature> features;  ///< Most important first.
  std::vector<std::string> numbers;
  std::vector<std::vector<double>> correlations;  ///< Between the `numbers`.
  std::vector<Step> elimination;
};

Selection selectFeatures(const Dataset& data, const Rows& rows, const std::string& group);

std::vector<std::string> allFeatures(const Dataset& data);

}  // namespace evenkeel
