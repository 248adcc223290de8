#pragma once

#include <optional>

#include "engine/policies/plan/packing.h"
#include "engine/scheduler/timetable.h"

namespace evenkeel {

/// What has suited a graph so far, to start the next search from.
struct GraphTuning {
  Prices prices;
  /// How much a job weighs the price of the lane time that it takes, against its own end.
  double thrift = 1;
  double urgency = 1;
  double optimism = 0.5;  ///< From 0 to 1: whether a job's rank goes by its mean time or by its least.

  /// By how many longest chains the first jobs are spread out. Equal samples otherwise go a step at a time,
  /// and every kind gets a share of every step. Empty until the graph has been seen.
  std::optional<double> stagger;

  /// For each second of a lane, by column. The mean lane's is `thrift`.
  [[nodiscard]] std::vector<double> lanePrices(const Network& network) const;
};

/// About what one layout of the network costs.
double stepsToLayOut(const Network& network);
/// The best timetable found in that many layouts, and at least two.
Timetable searchTimetable(const Network& network, GraphTuning& tuning, std::size_t layouts,
                          std::uint64_t seed);

}  // namespace evenkeel
