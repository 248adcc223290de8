#pragma once

#include <map>
#include <memory>
#include <optional>

#include "base/domain/prediction.h"
#include "learn/predict/script_versions.h"

namespace evenkeel {

/// An example as the models use it.
struct Observation {
  ExampleId id;
  std::shared_ptr<const CommandShape> shape;
  Key kind = 0;
  double logSeconds = 0;
  bool lowerBound = false;
  Watts power;
  std::optional<CpuShares> shares;
  ScriptVersions::Standing script;  ///< As it was before this run.
};

/// What is expected of a program before its own runs, in log seconds.
struct Prior {
  struct Kind {
    double offset = 0;
    double variance = 0.5;  ///< Of one program's offset around that.
  };

  double level = 0;
  std::map<Key, Kind> kinds;

  [[nodiscard]] Kind of(Key kind) const {
    const auto found = kinds.find(kind);
    return found == kinds.end() ? Kind{} : found->second;
  }
  [[nodiscard]] double on(Key kind) const { return level + of(kind).offset; }
};

/// A Gaussian over log seconds.
struct Belief {
  double mean = 0;
  double doubtVariance = 0;  ///< What more runs would remove.
  double noise = 0;          ///< The variance that they would not.

  [[nodiscard]] double variance() const { return doubtVariance + noise; }
};

}  // namespace evenkeel
