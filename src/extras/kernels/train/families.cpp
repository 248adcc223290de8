#include "extras/kernels/train/families.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/domain/error.h"
#include "base/domain/hash.h"
#include "base/domain/text.h"

namespace evenkeel {
namespace {

Regressor fitExtraTrees(const Sample& sample, const Settings& settings) {
  return growExtraTrees(sample, settings);
}

Regressor fitNeighbours(const Sample& sample, const Settings& settings) {
  constexpr std::size_t kMostKept = 5000;
  Sample kept = thinned(sample, kMostKept);
  return Neighbours{settings.neighbours, std::move(kept.points), std::move(kept.targets)};
}

}  // namespace

const std::vector<Family>& allFamilies() {
  static const std::vector<Family> kFamilies{
      {"extra-trees", fitExtraTrees, {}, {{.columnShare = 0.5}, {.leaf = 2}, {.trees = 250}}},
      {"random-forest",
       fitRandomForest,
       {.trees = 60, .depth = 16, .columnShare = 0.5},
       {{.trees = 60, .depth = 16, .columnShare = 0.9}, {.trees = 60, .depth = 10, .columnShare = 0.5}}},
      {"decision-tree", fitDecisionTree, {.depth = 20}, {{.depth = 8}, {.depth = 20, .leaf = 4}}},
      {"boosting-depth-wise",
       boostDepthWise,
       {.trees = 400, .depth = 5, .columnShare = 0.5, .rate = 0.07},
       {{.trees = 600, .depth = 3, .columnShare = 0.5},
        {.trees = 500, .depth = 7, .columnShare = 0.3, .rate = 0.04}}},
      {"boosting-leaf-wise",
       boostLeafWise,
       {.trees = 300, .depth = 4, .leaf = 3, .columnShare = 0.5},
       {{.trees = 400, .depth = 5, .leaf = 3, .columnShare = 0.3, .rate = 0.05}, {.trees = 500, .depth = 3}}},
      {"adaboost",
       fitAdaBoost,
       {.trees = 30, .depth = 10},
       {{.trees = 50, .depth = 6}, {.trees = 30, .depth = 14}}},
      {"nearest-neighbours", fitNeighbours, {}, {{.neighbours = 2}, {.neighbours = 10}}},
      {"gaussian-process", fitGaussianProcess, {}, {{.steps = 60}}}};
  return kFamilies;
}

const Family& familyNamed(const std::string& name) {
  std::vector<std::string> names;
  for (const Family& family : allFamilies()) {
    if (name == family.name) return family;
    names.emplace_back(family.name);
  }
  throw Error(fmt::format("no model family is named '{}'{}", printable(name, 60), suggestion(name, names)));
}

Sample thinned(const Sample& sample, std::size_t count) {
  if (sample.points.size() <= count) return sample;
  constexpr std::size_t kLargestGroup = 12;
  std::vector<std::pair<Key, std::size_t>> order;
  std::map<Key, std::size_t> sizes;
  for (const Point& point : sample.points) {
    Key group = 0;
    for (std::size_t i = 0; i < sample.numbers; ++i)
      group = mix(group, std::bit_cast<std::uint32_t>(point.values[i]));
    for (const std::int32_t word : point.words) group = mix(group, word);
    order.emplace_back(mix(group, sizes[group]++ / kLargestGroup), order.size());
  }
  std::sort(order.begin(), order.end());
  Sample kept = sample;
  kept.points.clear();
  kept.targets.clear();
  for (const auto& [group, row] : std::span(order).first(count)) {
    kept.points.push_back(sample.points[row]);
    kept.targets.push_back(sample.targets[row]);
  }
  return kept;
}

}  // namespace evenkeel
