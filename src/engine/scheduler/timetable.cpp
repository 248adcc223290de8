#include "engine/scheduler/timetable.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>
#include <queue>
#include <tuple>

namespace evenkeel {
namespace {

using Node = Network::Node;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The time that a column's lanes have left: all after their ends, and some gaps before.
class Column {
 public:
  struct Opening {
    double start = kInfinity;
    std::optional<std::size_t> gap;
  };

  Column(std::vector<double> ends, std::size_t mostGaps) : ends_(std::move(ends)), mostGaps_(mostGaps) {}

  [[nodiscard]] Opening find(double ready, const Network::Cost& cost) const {
    Opening best{std::max(ready, ends_[cost.lanes - 1])};
    if (cost.lanes > 1) return best;
    // A gap that ends sooner is of no use.
    for (std::size_t at = gaps_.size(); at > 0 && gaps_[at - 1].until >= ready + cost.time; --at) {
      const double start = std::max(ready, gaps_[at - 1].from);
      if (start <= best.start && start + cost.time <= gaps_[at - 1].until) best = {start, at - 1};
    }
    return best;
  }

  void take(const Opening& opening, const Network::Cost& cost) {
    const double end = opening.start + cost.time;
    if (opening.gap) {
      const Gap gap = gaps_[*opening.gap];
      gaps_.erase(gaps_.begin() + static_cast<std::ptrdiff_t>(*opening.gap));
      keep({gap.from, opening.start});
      return keep({end, gap.until});
    }
    // The lanes that come free last, which leaves the least time unused.
    const auto past = std::upper_bound(ends_.begin(), ends_.end(), opening.start);
    for (auto lane = past - cost.lanes; lane != past; ++lane) keep({*lane, opening.start});
    const auto moved = std::move(past, std::upper_bound(past, ends_.end(), end), past - cost.lanes);
    std::fill_n(moved, cost.lanes, end);
  }

 private:
  struct Gap {
    double from = 0;
    double until = 0;
  };

  void keep(Gap gap) {
    if (gap.until <= gap.from) return;
    const auto sooner = [](const Gap& a, const Gap& b) { return a.until < b.until; };
    gaps_.insert(std::upper_bound(gaps_.begin(), gaps_.end(), gap, sooner), gap);
    const auto shorter = [](const Gap& a, const Gap& b) { return a.until - a.from < b.until - b.from; };
    if (gaps_.size() > mostGaps_) gaps_.erase(std::min_element(gaps_.begin(), gaps_.end(), shorter));
  }

  std::vector<double> ends_;
  std::vector<Gap> gaps_;  ///< By their ends.
  std::size_t mostGaps_;
};

using Places = std::priority_queue<double, std::vector<double>, std::greater<>>;

/// What the leanings add to a node's end in one column.
double surcharge(const Network& network, const Leanings& leanings, Node node, std::size_t column,
                 double start) {
  const Network::Cost& cost = network.costsOf(node)[column];
  double sum = leanings.prices.empty() ? 0 : leanings.prices[column] * cost.time * cost.lanes;

  if (leanings.urgency > 0)
    sum += leanings.urgency * expectedExcess(cost, leanings.target - leanings.tails[node] - start);
  return sum;
}

Timetable::Entry place(const Network& network, const Leanings& leanings, Node node, double ready,
                       std::vector<Column>& columns) {
  const std::span<const Network::Cost> costs = network.costsOf(node);
  Column::Opening best;
  std::size_t chosen = 0;
  double least = kInfinity;
  const std::size_t pin = leanings.pins.empty() ? Network::kNone : leanings.pins[node];
  for (std::size_t column = 0; column < columns.size(); ++column) {
    if (costs[column].time == kInfinity || (pin != Network::kNone && pin != column)) continue;
    const Column::Opening opening = columns[column].find(ready, costs[column]);
    const double score =
        opening.start + costs[column].time + surcharge(network, leanings, node, column, opening.start);
    if (score < least || least == kInfinity)
      std::tie(least, best, chosen) = std::tuple(score, opening, column);
  }
  columns[chosen].take(best, costs[chosen]);
  return {best.start, best.start + costs[chosen].time, static_cast<std::uint16_t>(chosen)};
}

}  // namespace

double Network::fastest(Node node) const {
  double least = placed(node) ? kInfinity : fixed[node];
  for (const Cost& cost : placed(node) ? costsOf(node) : std::span<const Cost>())
    least = std::min(least, cost.time);
  return least;
}

void Network::setEdges(std::span<const std::pair<Node, Node>> edges) {
  for (Lists* lists : {&children, &parents}) {
    lists->starts.assign(size() + 1, 0);
    lists->items.resize(edges.size());
  }
  for (const auto& [earlier, later] : edges) {
    ++children.starts[earlier];
    ++parents.starts[later];
  }
  for (Lists* lists : {&children, &parents})
    std::partial_sum(lists->starts.begin(), lists->starts.end(), lists->starts.begin());
  for (const auto& [earlier, later] : edges) {
    children.items[--children.starts[earlier]] = later;
    parents.items[--parents.starts[later]] = earlier;
  }
}

double expectedExcess(const Network::Cost& cost, double room) {
  // The bulk of a log-normal, and its tail at one and at two deviations.
  constexpr double kLong = 0.24;
  constexpr double kVeryLong = 0.07;
  if (cost.stretch == 1) return std::max(cost.time - room, 0.0);
  const double longer = cost.median * cost.stretch;
  return (1 - kLong - kVeryLong) * std::max(cost.median - room, 0.0) + kLong * std::max(longer - room, 0.0) +
         kVeryLong * std::max(longer * cost.stretch - room, 0.0);
}

std::vector<double> meanTimes(const Network& network) {
  std::vector<double> times = network.fixed;
  for (Node node = 0; node < network.size(); ++node) {
    if (!network.placed(node)) continue;
    double sum = 0;
    double lanes = 0;
    for (std::size_t column = 0; const Network::Cost& cost : network.costsOf(node)) {
      const auto count = static_cast<double>(network.lanes[column++].size());
      if (cost.time == kInfinity) continue;
      sum += count * cost.time;
      lanes += count;
    }
    times[node] = sum / lanes;
  }
  return times;
}

std::vector<double> ranksOf(const Network& network, std::span<const double> times) {
  std::vector<double> ranks(network.size());
  for (auto node = static_cast<Node>(network.size()); node-- > 0;) {
    for (const Node child : network.children[node]) ranks[node] = std::max(ranks[node], ranks[child]);
    ranks[node] += times[node];
  }
  return ranks;
}

std::vector<Node> orderBy(const Network& network, std::vector<double>& priorities) {
  std::vector<std::pair<double, Node>> keyed(network.size());
  for (auto node = static_cast<Node>(network.size()); node-- > 0;) {
    for (const Node child : network.children[node])
      priorities[node] = std::max(priorities[node], priorities[child]);
    keyed[node] = {-priorities[node], node};
  }
  std::sort(keyed.begin(), keyed.end());
  std::vector<Node> order(keyed.size());
  std::transform(keyed.begin(), keyed.end(), order.begin(), [](const auto& key) { return key.second; });
  return order;
}

Timetable layOut(const Network& network, std::span<const Node> order, const Leanings& leanings,
                 Direction direction) {
  const bool forward = direction == Direction::Forward;
  const auto freeAt = [&](const std::vector<double>& times) {
    return forward ? times : std::vector<double>(times.size());
  };
  std::vector<Column> columns;
  columns.reserve(network.lanes.size());
  for (const std::vector<double>& lanes : network.lanes)
    columns.emplace_back(freeAt(lanes), leanings.mostGaps);
  std::vector<Places> caps;
  caps.reserve(network.caps.size());
  for (const std::vector<double>& places : network.caps) caps.emplace_back(std::greater<>(), freeAt(places));

  Timetable table{std::vector<Timetable::Entry>(network.size())};
  for (const Node node : order) {
    double ready = 0;
    for (const Node other : (forward ? network.parents : network.children)[node])
      ready = std::max(ready, table.entries[other].end);
    Timetable::Entry& entry = table.entries[node];
    if (!network.placed(node)) {
      entry = {ready, ready + network.fixed[node]};
    } else if (network.capOf[node] == Network::kNone) {
      entry = place(network, leanings, node, ready, columns);
    } else {
      Places& places = caps[network.capOf[node]];
      entry = place(network, leanings, node, std::max(ready, places.top()), columns);
      places.pop();
      places.push(entry.end);
    }
    table.finish = std::max(table.finish, entry.end);
  }
  return table;
}

Timetable heft(const Network& network) {
  constexpr std::size_t kMostGaps = 256;
  std::vector<double> ranks = ranksOf(network, meanTimes(network));
  return layOut(network, orderBy(network, ranks), {.mostGaps = kMostGaps});
}

std::vector<Node> criticalPath(const Network& network, const Timetable& timetable, Node last) {
  const auto endsSooner = [&](Node a, Node b) { return timetable.entries[a].end < timetable.entries[b].end; };
  std::vector<Node> path{last};
  for (auto parents = network.parents[last]; !parents.empty(); parents = network.parents[path.back()])
    path.push_back(*std::max_element(parents.begin(), parents.end(), endsSooner));
  std::reverse(path.begin(), path.end());
  return path;
}

}  // namespace evenkeel
