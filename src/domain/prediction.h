#pragma once

#include <cstdint>

#include "domain/units.h"

namespace evenkeel {

/// The shares of a job's time on an idle device that it spends on a processor.
struct CpuShares {
  double user = 1;
  double system = 0;
};

/// A log-normal belief about one job's run time on one kind of device.
struct Prediction {
  Seconds median = kForever;  ///< Infinite where the job cannot run.
  double spread = 0;          ///< Standard deviation of the logarithm.
  double doubt = 0;           ///< The part of the spread that more runs would remove.
  std::uint32_t runsOnKind = 0;
  std::uint32_t runs = 0;  ///< Of this program, on any kind.
  bool powerLearned = false;
  std::uint64_t family =
      0;               ///< Equal for jobs that differ only in size, so that one teaches about the others.
  double delay = 1;    ///< The factor for the device's load, which the median includes.
  Seconds transfer{};  ///< For sending its inputs, which the median includes.
  CpuShares shares;
  Watts power;  ///< Zero when unknown.

  [[nodiscard]] bool possible() const { return median < kForever; }
  /// Whether nothing at all stands behind it.
  [[nodiscard]] bool guess() const { return runs == 0 && doubt > 1; }
  [[nodiscard]] Seconds mean() const;
  /// The mean, but lower on a kind that the program has hardly run on, so that it gets its chance.
  [[nodiscard]] Seconds hopeful() const;
  /// The ends of the 80% range.
  [[nodiscard]] Seconds low() const;
  [[nodiscard]] Seconds high() const;
  /// The time still to go, given that the job has not ended yet. Never zero unless it is exact.
  [[nodiscard]] Seconds remainingAfter(Seconds elapsed) const;
};

}  // namespace evenkeel
