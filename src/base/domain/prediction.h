#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/domain/units.h"

namespace evenkeel {

/// The shares of a job's time on an idle device that it spends on a processor.
struct CpuShares {
  double user = 1;
  double system = 0;
};

/// Zero where nothing is known.
struct MemoryEstimate {
  Bytes likely;
  Bytes safe;
};

/// In deviations below the median.
inline constexpr double kTenthPercentile = 1.2816;

/// A log-normal belief about one job's run time on one kind of device.
struct Prediction {
  Seconds median = kForever;  ///< Infinite where the job cannot run.
  double spread = 0;          ///< Standard deviation of the logarithm.
  double doubt = 0;           ///< The part of the spread that more runs would remove.
  double lean = 0;  ///< From -1 to 1: the share by which the range reaches further up, and less far down.
  double meanOverMedian = 1;  ///< As the runs have shown it, where that is above a log-normal's.
  std::uint32_t runsOnKind = 0;
  std::uint32_t runs = 0;  ///< Of this program, on any kind.
  bool powerLearned = false;
  std::uint64_t program = 0;
  std::uint64_t family =
      0;               ///< Equal for jobs that differ only in size, so that one teaches about the others.
  double delay = 1;    ///< The factor for the device's load, which the median includes.
  Seconds transfer{};  ///< For sending its inputs, which the median includes.
  CpuShares shares;
  Watts power;  ///< Zero when unknown.
  MemoryEstimate memory;
  MemoryEstimate gpuMemory;
  float cores = 0;  ///< That it keeps busy, if they are free.
  float lanes = 1;  ///< How many of its batch's smallest jobs it keeps out.

  [[nodiscard]] bool possible() const { return median < kForever; }
  /// Whether nothing at all stands behind it.
  [[nodiscard]] bool guess() const { return runs == 0 && doubt > 1; }
  [[nodiscard]] Seconds mean() const;
  /// The part of the spread that more runs would not remove.
  [[nodiscard]] double noise() const;
  /// The ends of the 80% range.
  [[nodiscard]] Seconds low() const;
  [[nodiscard]] Seconds high() const;
  /// The time still to go, given that the job has not ended yet. Never zero unless it is exact.
  [[nodiscard]] Seconds remainingAfter(Seconds elapsed) const;
};

/// One job's times on several kinds, for choosing among devices that are idle: the means, but with the
/// benefit of the doubt for a kind that the program has hardly run on, so that it gets its chance.
std::vector<Seconds> hopefulTimes(std::span<const Prediction> predictions);

}  // namespace evenkeel
