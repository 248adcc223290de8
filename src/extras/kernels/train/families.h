#pragma once

#include <string>
#include <vector>

#include "extras/kernels/train/dataset.h"
#include "learn/trained/regressors.h"

namespace evenkeel {

/// What tuning may change. Each family reads those that apply to it.
struct Settings {
  std::size_t trees = 100;
  int depth = 6;
  std::size_t leaf = 1;  ///< The fewest runs in a leaf.
  double columnShare = 1;
  double rate = 0.1;
  std::size_t neighbours = 5;
  int steps = 30;  ///< Of a Gaussian process's search for its covariance.

  bool operator==(const Settings&) const = default;
};

struct Family {
  const char* name;
  Regressor (*fit)(const Sample&, const Settings&);
  Settings usual;
  std::vector<Settings> alternatives;
};

const std::vector<Family>& allFamilies();
/// Throws an Error with the nearest name.
const Family& familyNamed(const std::string& name);

/// `importances`, if given, gets how much of the squared error each value's splits removed.
Forest growExtraTrees(const Sample& sample, const Settings& settings,
                      std::vector<double>* importances = nullptr);

// Through XGBoost.
Regressor fitDecisionTree(const Sample& sample, const Settings& settings);
Regressor fitRandomForest(const Sample& sample, const Settings& settings);
Regressor boostDepthWise(const Sample& sample, const Settings& settings);
Regressor boostLeafWise(const Sample& sample, const Settings& settings);
Regressor fitAdaBoost(const Sample& sample, const Settings& settings);

Regressor fitGaussianProcess(const Sample& sample, const Settings& settings);

/// At most `count` runs. All devices' runs of one program and size stay together, as they explain each other.
Sample thinned(const Sample& sample, std::size_t count);

}  // namespace evenkeel
