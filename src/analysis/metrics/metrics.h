#pragma once

#include <optional>
#include <vector>

#include "analysis/metrics/workload.h"

namespace evenkeel {

/// docs/simulation.md defines each figure.
struct Metrics {
  struct DeviceUse {
    Seconds busy{};
    Seconds idle{};
    Joules energy;
    std::size_t runs = 0;
  };

  Seconds makespan{};
  Seconds meanResponse{};
  Joules energy;
  std::vector<DeviceUse> devices;
  std::vector<Seconds> imbalance;  ///< After each job's placement, in input order.
  Seconds totalImbalance{};
  /// Positions of jobs, if any comes after another: the one that ended last, and back from it the last to end
  /// of those that each waited for.
  std::vector<std::uint32_t> criticalPath;
  Seconds criticalWork{};  ///< For how long those ran.
  /// Over the completed runs that were predicted from some evidence, if there are any.
  std::optional<double> medianError;
  std::optional<double> rangeCoverage;
};

Metrics measure(const Workload& workload, const Schedule& schedule);

/// No schedule of the workload ends sooner.
Seconds lowerBound(const Workload& workload);

}  // namespace evenkeel
