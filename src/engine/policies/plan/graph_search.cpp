#include "engine/policies/plan/graph_search.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "base/domain/random.h"

namespace evenkeel {
namespace {

using Node = Network::Node;

constexpr std::size_t kJobsPriced = 2048;
constexpr std::size_t kJobsOfACrowdedLane = 64;
/// With fewer layouts, single jobs are not worth moving.
constexpr std::size_t kLayoutsToPolish = 200;

/// The prices of the same jobs with no edges, at which each goes where it is relatively fastest.
void price(const Network& network, Prices& prices) {
  Packing packing{.pools = network.lanes.size()};
  const std::size_t stride = network.size() / kJobsPriced + 1;
  Random random(network.size());
  for (Node node = 0; node < network.size(); ++node) {
    if (!network.placed(node) || random.below(stride) != 0) continue;
    ++packing.jobs;
    for (const Network::Cost& cost : network.costsOf(node)) packing.seconds.push_back(cost.time * cost.lanes);
  }
  for (std::uint32_t column = 0; column < packing.pools; ++column)
    packing.lanes.insert(packing.lanes.end(), network.lanes[column].size(), {column, 0});
  packing.jobs > 0 ? findPrices(packing, prices) : prices.perSecond.assign(packing.pools, 1);
}

class GraphSearch {
 public:
  GraphSearch(const Network& network, GraphTuning& tuning, std::uint64_t seed)
      : network_(network),
        tuning_(tuning),
        random_(seed),
        means_(meanTimes(network)),
        least_(network.size()) {
    for (Node node = 0; node < network.size(); ++node) {
      least_[node] = network.fastest(node);
      if (network.placed(node)) placed_.push_back(node);
    }
    tails_ = ranksOf(network, least_);
    for (Node node = 0; node < network.size(); ++node) tails_[node] -= least_[node];
  }

  Timetable run(std::size_t layouts) {
    consider(layOut(network_, byRank(means_, 0), {}));
    if (placed_.empty()) return best_;
    price(network_, tuning_.prices);
    std::size_t lanes = 0;
    for (const std::vector<double>& column : network_.lanes) lanes += column.size();
    const bool crowded = placed_.size() > kJobsOfACrowdedLane * lanes;
    if (crowded && !tuning_.stagger) std::tie(tuning_.stagger, tuning_.thrift) = std::pair(4, 16);
    if (!crowded) tuning_.stagger.reset();
    tryTuning(tuning_, 0);
    const std::size_t broad = layouts < kLayoutsToPolish ? layouts : layouts / 3;
    for (std::size_t round = 0; laidOut_ < broad; ++round)
      round % 3 == 2 && network_.probes.empty() ? justify() : vary(round);
    while (laidOut_ < layouts) random_.below(16) == 0 ? justify() : polish();
    return best_;
  }

 private:
  double aroundZero() { return random_.fraction() + random_.fraction() - 1; }

  /// A job that waits for none has a delay by its place in the list, and passes it on.
  [[nodiscard]] std::vector<double> delaysOf(double stagger) const {
    std::vector<double> delays(network_.size());
    if (stagger == 0) return delays;
    const std::vector<double> ranks = ranksOf(network_, means_);
    const double longest = *std::max_element(ranks.begin(), ranks.end());
    for (const Node& node : placed_) {
      const std::span<const Node> parents = network_.parents[node];
      if (parents.empty())
        delays[node] = stagger * longest * static_cast<double>(&node - placed_.data()) /
                       static_cast<double>(placed_.size());
      for (const Node parent : parents) delays[node] = std::max(delays[node], delays[parent]);
    }
    return delays;
  }

  /// Probes, and what they wait for, go before all others.
  [[nodiscard]] std::vector<Node> byRank(std::vector<double> times, double stagger) const {
    const std::vector<double> delays = delaysOf(stagger);
    const double lead = network_.probes.empty() ? 0 : std::accumulate(times.begin(), times.end(), 0.0);
    for (const Node probe : network_.probes) times[probe] += lead;
    std::vector<double> ranks = ranksOf(network_, times);
    for (Node node = 0; node < network_.size(); ++node) ranks[node] -= delays[node];
    return orderBy(network_, ranks);
  }

  /// Its end, with what uncertain jobs may add to that. Between equals, less lane time leaves more room.
  [[nodiscard]] double scoreOf(const Timetable& table) const {
    constexpr double kWeightOfEnds = 0.02;

    double risk = 0;
    double ends = 0;
    double weights = 1e-12;
    for (const Node node : placed_) {
      const Timetable::Entry& entry = table.entries[node];
      const Network::Cost& cost = network_.costsOf(node)[entry.column];
      if (cost.stretch > 1) risk += expectedExcess(cost, table.finish - tails_[node] - entry.start);
      ends += least_[node] * entry.end;
      weights += least_[node];
    }
    return table.finish + risk + kWeightOfEnds * ends / weights;
  }

  bool consider(Timetable table) {
    const double score = scoreOf(table);
    if (++laidOut_ > 1 && score > bestScore_) return false;
    bestScore_ = score;
    best_ = std::move(table);
    return true;
  }

  [[nodiscard]] Leanings leaningsOf(const GraphTuning& tuning) const {
    return {.prices = tuning.lanePrices(network_),
            .urgency = tuning.urgency,
            .target = best_.finish,
            .tails = tails_};
  }

  void tryTuning(const GraphTuning& tuning, double noise) {
    std::vector<double> times(network_.size());
    for (Node node = 0; node < network_.size(); ++node)
      times[node] = std::lerp(means_[node], least_[node], tuning.optimism) * (1 + noise * aroundZero());
    if (consider(layOut(network_, byRank(std::move(times), tuning.stagger.value_or(0)), leaningsOf(tuning))))
      tuning_ = tuning;
  }

  void vary(std::size_t round) {
    GraphTuning tuning = tuning_;
    tuning.thrift = round % 2 == 0 ? std::exp(1 + 4 * aroundZero())
                                   : std::clamp(tuning.thrift * std::exp(aroundZero()), 0.05, 200.0);
    tuning.urgency = std::clamp(tuning.urgency * std::exp(2 * aroundZero()), 1.0, 300.0);
    tuning.optimism = std::clamp(tuning.optimism + aroundZero(), 0.0, 1.0);
    if (tuning.stagger && round % 2 == 1)
      tuning.stagger = std::clamp(*tuning.stagger * std::exp(2 * aroundZero()), 0.1, 100.0);
    const double noise = round < 12 ? 0 : random_.fraction() * random_.fraction();
    for (double& price : tuning.prices.perSecond) price *= std::exp(noise * aroundZero());
    tryTuning(tuning, round % 4 < 2 ? 0 : noise);
  }

  [[nodiscard]] std::vector<std::uint16_t> columnsOf(const Timetable& table) const {
    std::vector<std::uint16_t> columns(network_.size());
    std::transform(table.entries.begin(), table.entries.end(), columns.begin(),
                   [](const auto& entry) { return entry.column; });
    return columns;
  }

  /// Pushes all to the end and then back to the start, which closes gaps and shows what is really urgent.
  void justify() {
    std::vector<double> priorities(network_.size());
    for (Node node = 0; node < network_.size(); ++node) priorities[node] = -best_.entries[node].end;
    std::vector<Node> order = orderBy(network_, priorities);
    std::reverse(order.begin(), order.end());
    Leanings leanings = leaningsOf(tuning_);
    leanings.urgency = 0;
    if (random_.below(2) == 0) leanings.pins = columnsOf(best_);
    const Timetable backward = layOut(network_, order, leanings, Direction::Backward);
    ++laidOut_;
    for (Node node = 0; node < network_.size(); ++node) priorities[node] = backward.entries[node].end;
    leanings = leaningsOf(tuning_);
    if (random_.below(2) == 0) leanings.pins = columnsOf(backward);
    consider(layOut(network_, orderBy(network_, priorities), leanings));
  }

  /// Long jobs are drawn more often.
  Node someJob() {
    Node chosen = placed_[random_.below(placed_.size())];
    for (std::size_t draws = random_.below(8); draws > 0; --draws) {
      const Node other = placed_[random_.below(placed_.size())];
      if (least_[other] > least_[chosen]) chosen = other;
    }
    return chosen;
  }

  /// Keeps the best timetable but for a few jobs.
  void polish() {
    constexpr double kSlight = 0.002;
    Leanings leanings = leaningsOf(tuning_);
    leanings.pins = columnsOf(best_);
    std::vector<double> priorities(network_.size());
    const double freeFrom = random_.below(3) == 0 ? best_.finish * random_.fraction() : best_.finish;
    for (Node node = 0; node < network_.size(); ++node) {
      priorities[node] = -best_.entries[node].start;
      if (least_[node] < kSlight * best_.finish / 10 || best_.entries[node].start > freeFrom)
        leanings.pins[node] = Network::kNone;
    }
    const auto pin = [&](Node node, std::size_t column) {
      if (network_.costsOf(node)[column].time < best_.finish)
        leanings.pins[node] = static_cast<std::uint16_t>(column);
    };
    const Node one = someJob();
    const Node other = someJob();
    switch (random_.below(3)) {
      case 0: pin(one, random_.below(network_.lanes.size())); break;
      case 1:
        pin(one, best_.entries[other].column);
        pin(other, best_.entries[one].column);
        break;
      default: priorities[one] += best_.finish * aroundZero() * random_.fraction();
    }
    consider(layOut(network_, orderBy(network_, priorities), leanings));
  }

  const Network& network_;
  GraphTuning& tuning_;
  Random random_;
  std::vector<double> means_;
  std::vector<double> least_;
  std::vector<double> tails_;
  std::vector<Node> placed_;
  Timetable best_;
  double bestScore_ = 0;
  std::size_t laidOut_ = 0;
};

}  // namespace

std::vector<double> GraphTuning::lanePrices(const Network& network) const {
  std::vector<double> perLane = prices.perSecond;
  perLane.resize(network.lanes.size());
  double lanes = 0;
  double total = 1e-300;
  for (std::size_t column = 0; column < perLane.size(); ++column) {
    lanes += static_cast<double>(network.lanes[column].size());
    total += static_cast<double>(network.lanes[column].size()) * perLane[column];
  }
  for (double& price : perLane) price = price / total * thrift * lanes;
  return perLane;
}

double stepsToLayOut(const Network& network) {
  return 200 + static_cast<double>(network.size() * (16 + 3 * network.lanes.size()) +
                                   network.children.items.size());
}

Timetable searchTimetable(const Network& network, GraphTuning& tuning, std::size_t layouts,
                          std::uint64_t seed) {
  return GraphSearch(network, tuning, seed).run(layouts);
}

}  // namespace evenkeel
