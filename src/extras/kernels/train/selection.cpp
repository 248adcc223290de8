#include "extras/kernels/train/selection.h"

#include <algorithm>
#include <numeric>

#include "extras/kernels/train/encoding.h"

namespace evenkeel {
namespace {

constexpr double kRedundant = 0.9;
constexpr Settings kQuickForest{.trees = 30};

/// Most important first. The shares of the features and the device add up to 1.
std::vector<Selection::Feature> ranked(const Dataset& data, const Rows& rows,
                                       const std::vector<std::string>& names) {
  const Encoder encoder = fitEncoder(data, rows, names);
  std::vector<double> gains;
  growExtraTrees(Sample(data, rows, encoder), kQuickForest, &gains);
  const double total = std::accumulate(gains.begin(), gains.end(), 1e-12);
  std::map<std::string, double> shares;
  const std::vector<std::string> sources = encoder.valueNames();
  for (std::size_t value = 0; value < gains.size(); ++value) shares[sources[value]] += gains[value] / total;
  std::vector<Selection::Feature> features;
  features.reserve(names.size());
  for (const std::string& name : names) features.push_back({name, shares[name]});
  std::stable_sort(features.begin(), features.end(),
                   [](const auto& a, const auto& b) { return a.importance > b.importance; });
  return features;
}

void correlate(const Dataset& data, const Rows& rows, Selection& selection) {
  const Encoder encoder = fitEncoder(data, rows, allFeatures(data));
  for (const Encoder::Number& column : encoder.numbers) selection.numbers.push_back(column.name);
  const std::size_t count = encoder.numbers.size();
  std::vector products(count, std::vector<double>(count));
  for (const Point& point : Sample(data, rows, encoder).points) {
    for (std::size_t a = 0; a < count; ++a) {
      for (std::size_t b = 0; b < count; ++b) products[a][b] += point.values[a] * point.values[b];
    }
  }
  selection.correlations = products;
  for (std::size_t a = 0; a < count; ++a) {
    for (std::size_t b = 0; b < count; ++b)
      selection.correlations[a][b] /= std::sqrt(products[a][a] * products[b][b]);
  }
}

/// Of two features that say the same, the less important goes.
void dropRedundant(Selection& selection) {
  std::vector<std::size_t> kept;
  for (Selection::Feature& feature : selection.features) {
    const auto own =
        static_cast<std::size_t>(std::find(selection.numbers.begin(), selection.numbers.end(), feature.name) -
                                 selection.numbers.begin());
    if (own == selection.numbers.size()) continue;
    const auto twin = std::find_if(kept.begin(), kept.end(), [&](std::size_t other) {
      return std::abs(selection.correlations[own][other]) > kRedundant;
    });
    if (twin == kept.end()) {
      kept.push_back(own);
    } else {
      feature.droppedFor = "correlates with " + selection.numbers[*twin];
    }
  }
}

void eliminate(const Dataset& data, const Rows& rows, const std::string& group, Selection& selection) {
  const std::vector<Split> folds = foldsOf(data, rows, 4, group);
  Recipe recipe{{{&familyNamed("extra-trees"), kQuickForest}}, selection.kept()};
  std::vector<std::string> best;
  double least = kForever.count();
  while (!recipe.features.empty()) {
    const double error = tryRecipe(data, folds, recipe).score.meanError;
    selection.elimination.push_back({recipe.features.size(), error});
    if (error <= least) std::tie(least, best) = std::pair(error, recipe.features);
    const std::vector<Selection::Feature> order = ranked(data, rows, recipe.features);
    for (const auto& weakest : std::span(order).last(1 + order.size() / 20))
      std::erase(recipe.features, weakest.name);
  }
  for (Selection::Feature& feature : selection.features) {
    if (feature.droppedFor.empty() && std::count(best.begin(), best.end(), feature.name) == 0)
      feature.droppedFor = "eliminated";
  }
}

}  // namespace

std::vector<std::string> allFeatures(const Dataset& data) {
  std::vector<std::string> names;
  names.reserve(data.columns.size());
  for (const Dataset::Column& column : data.columns) names.push_back(column.name);
  return names;
}

std::vector<std::string> Selection::kept() const {
  std::vector<std::string> names;
  for (const Feature& feature : features) {
    if (feature.droppedFor.empty()) names.push_back(feature.name);
  }
  return names;
}

Selection selectFeatures(const Dataset& data, const Rows& rows, const std::string& group) {
  Selection selection{.features = ranked(data, rows, allFeatures(data))};
  correlate(data, rows, selection);
  dropRedundant(selection);
  eliminate(data, rows, group, selection);
  return selection;
}

}  // namespace evenkeel
