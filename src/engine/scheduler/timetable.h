#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace evenkeel {

/// A graph of jobs and the lanes that they can use, as plain numbers for the inner loops. Times are seconds
/// from now. An edge leads to a later node. A column is some lanes that are alike for every job.
struct Network {
  using Node = std::uint32_t;
  static constexpr std::uint16_t kNone = std::numeric_limits<std::uint16_t>::max();

  /// Of one node in one column.
  struct Cost {
    double time = std::numeric_limits<double>::infinity();
    /// The median, and the factor of one deviation above it.
    float median = 0;
    float stretch = 1;
    std::uint16_t lanes = 1;
  };
  /// Lists of nodes, one for each node.
  struct Lists {
    std::vector<Node> items;
    std::vector<std::uint32_t> starts{0};

    std::span<const Node> operator[](Node node) const {
      return std::span(items).subspan(starts[node], starts[node + 1] - starts[node]);
    }
  };

  [[nodiscard]] std::size_t size() const { return fixed.size(); }
  [[nodiscard]] std::span<const Cost> costsOf(Node node) const {
    return std::span(costs).subspan(node * lanes.size(), lanes.size());
  }
  [[nodiscard]] bool placed(Node node) const { return fixed[node] < 0; }
  [[nodiscard]] double fastest(Node node) const;
  /// `edges` are pairs of earlier and later.
  void setEdges(std::span<const std::pair<Node, Node>> edges);

  std::vector<std::vector<double>> lanes;  ///< By column, when each comes free, soonest first.
  std::vector<Cost> costs;                 ///< By node, then column.
  std::vector<double>
      fixed;  ///< The time of a node that needs no lane, such as a running job; otherwise negative.
  std::vector<std::vector<double>> caps;  ///< For each -j, when each of its places comes free.
  std::vector<std::uint16_t> capOf;       ///< By node.
  std::vector<Node> probes;               ///< To be run early, for what they teach about many others.
  Lists children;
  Lists parents;
};

struct Timetable {
  struct Entry {
    double start = 0;
    double end = 0;
    std::uint16_t column = Network::kNone;
  };

  std::vector<Entry> entries;  ///< By node.
  double finish = 0;
};

/// How a job chooses its column: by its end there, plus these.
struct Leanings {
  std::vector<double> prices;       ///< For each second that it takes of a lane, by column.
  std::vector<std::uint16_t> pins;  ///< By node, the column that it must take, if any.
  /// For each second by which it, and the `tails` after it, are expected to run past `target`.
  double urgency = 0;
  double target = 0;
  std::span<const double> tails;
  std::size_t mostGaps = 24;  ///< That a column keeps for later jobs to fill.
};

/// How far the job is expected to run past `room` seconds from its start.
double expectedExcess(const Network::Cost& cost, double room);
/// Each node's mean time over the lanes that it can use.
std::vector<double> meanTimes(const Network& network);
/// For each node, its own time and that of the longest chain after it.
std::vector<double> ranksOf(const Network& network, std::span<const double> times);
/// The highest first, but each before its children. It raises `priorities` to that end.
std::vector<Network::Node> orderBy(const Network& network, std::vector<double>& priorities);

enum class Direction { Forward, Backward };
/// Gives each node in turn the earliest time in the column that suits it best. Backward, children come first,
/// time counts from the end, and all lanes are free.
Timetable layOut(const Network& network, std::span<const Network::Node> order, const Leanings& leanings,
                 Direction direction = Direction::Forward);
/// Topcuoglu, Hariri and Wu's Heterogeneous Earliest Finish Time.
Timetable heft(const Network& network);
/// The chain that ends with `last`, in which each node comes after that of its parents which ends last.
std::vector<Network::Node> criticalPath(const Network& network, const Timetable& timetable,
                                        Network::Node last);

}  // namespace evenkeel
