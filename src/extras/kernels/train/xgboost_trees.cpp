// The families whose trees XGBoost grows. They are copied out, so that predicting needs no XGBoost.
#include <fmt/core.h>
#include <xgboost/c_api.h>

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/domain/error.h"
#include "extras/kernels/train/families.h"

namespace evenkeel {
namespace {

using Parameters = std::map<std::string, std::string>;
using Handle = std::unique_ptr<void, int (*)(void*)>;

void check(int status) {
  if (status != 0) throw Error(fmt::format("XGBoost failed: {}", XGBGetLastError()));
}

/// A node whose share of the columns has none that varies would stop growing.
std::vector<std::int32_t> varyingColumns(const Sample& sample) {
  const std::vector<float>& first = sample.points[0].values;
  std::vector<std::int32_t> columns;
  for (std::int32_t c = 0; c < std::ssize(first); ++c) {
    if (std::any_of(sample.points.begin(), sample.points.end(),
                    [&](const Point& p) { return p.values[c] != first[c]; }))
      columns.push_back(c);
  }
  return columns.empty() ? std::vector{0} : columns;
}

Forest::Tree treeFromDump(const char* text, const std::vector<std::int32_t>& columns) {
  const nlohmann::json root = nlohmann::json::parse(text);
  std::vector<const nlohmann::json*> nodes{&root};
  Forest::Tree tree;
  while (tree.size() < nodes.size()) {
    const nlohmann::json& node = *nodes[tree.size()];
    if (node.contains("leaf")) {
      tree.push_back({.value = node["leaf"]});
      continue;
    }
    tree.push_back({columns.at(std::stoi(node["split"].get<std::string>().substr(1))),
                    node["split_condition"], static_cast<std::uint32_t>(nodes.size())});
    const std::size_t below = node["children"][0]["nodeid"] == node["yes"] ? 0 : 1;
    nodes.insert(nodes.end(), {&node["children"][below], &node["children"][1 - below]});
  }
  return tree;
}

Forest grow(const Sample& sample, const Settings& settings, std::size_t rounds, Parameters parameters,
            const std::vector<float>& weights = {}) {
  const std::size_t rows = sample.points.size();
  Forest forest{.base = std::accumulate(sample.targets.begin(), sample.targets.end(), 0.0) /
                        static_cast<double>(rows)};
  const std::vector<std::int32_t> columns = varyingColumns(sample);
  std::vector<float> values;
  std::vector<float> labels;
  for (std::size_t row = 0; row < rows; ++row) {
    for (const std::int32_t column : columns) values.push_back(sample.points[row].values[column]);
    labels.push_back(static_cast<float>(sample.targets[row] - forest.base));
  }
  void* made = nullptr;
  check(XGDMatrixCreateFromMat_omp(values.data(), rows, columns.size(), std::nanf(""), &made, 1));
  const Handle matrix(made, XGDMatrixFree);
  check(XGDMatrixSetFloatInfo(matrix.get(), "label", labels.data(), rows));
  if (!weights.empty()) check(XGDMatrixSetFloatInfo(matrix.get(), "weight", weights.data(), rows));
  void* cached = matrix.get();
  check(XGBoosterCreate(&cached, 1, &made));
  const Handle booster(made, XGBoosterFree);

  // With more than one thread, OpenMP's spin while they wait.
  parameters.insert({{"nthread", "1"},
                     {"verbosity", "0"},
                     {"base_score", "0"},
                     {"tree_method", "hist"},
                     {"eta", fmt::format("{}", settings.rate)},
                     {"max_depth", std::to_string(settings.depth)},
                     {"min_child_weight", std::to_string(settings.leaf)},
                     {"colsample_bynode", fmt::format("{}", columns.size() < 6 ? 1 : settings.columnShare)}});
  for (const auto& [name, value] : parameters)
    check(XGBoosterSetParam(booster.get(), name.c_str(), value.c_str()));
  for (std::size_t round = 0; round < rounds; ++round)
    check(XGBoosterUpdateOneIter(booster.get(), static_cast<int>(round), matrix.get()));

  bst_ulong count = 0;
  const char** dumps = nullptr;
  check(XGBoosterDumpModelEx(booster.get(), "", 0, "json", &count, &dumps));
  for (const char* dump : std::span(dumps, count)) forest.trees.push_back(treeFromDump(dump, columns));
  return forest;
}

/// One full step with no shrinking is an ordinary regression tree.
Parameters plainTrees() { return {{"eta", "1"}, {"lambda", "0"}, {"tree_method", "exact"}}; }

}  // namespace

Regressor fitDecisionTree(const Sample& sample, const Settings& settings) {
  return grow(sample, settings, 1, plainTrees());
}

Regressor fitRandomForest(const Sample& sample, const Settings& settings) {
  Parameters parameters = plainTrees();
  parameters.insert({{"num_parallel_tree", std::to_string(settings.trees)}, {"subsample", "0.7"}});
  return grow(sample, settings, 1, parameters);
}

Regressor boostDepthWise(const Sample& sample, const Settings& settings) {
  return grow(sample, settings, settings.trees, {{"subsample", "0.8"}});
}

Regressor boostLeafWise(const Sample& sample, const Settings& settings) {
  return grow(sample, settings, settings.trees,
              {{"grow_policy", "lossguide"},
               {"max_depth", "0"},
               {"max_leaves", std::to_string(1 << settings.depth)}});
}

/// Drucker's AdaBoost.R2, with linear loss.
Regressor fitAdaBoost(const Sample& sample, const Settings& settings) {
  const std::size_t rows = sample.points.size();
  std::vector<float> weights(rows, 1);
  std::vector<double> losses(rows);
  Parameters parameters = plainTrees();
  parameters["min_child_weight"] = "0.1";
  Forest forest;
  while (forest.trees.size() < settings.trees) {
    const Forest single = grow(sample, settings, 1, parameters, weights);
    for (std::size_t row = 0; row < rows; ++row)
      losses[row] = std::abs(single.predict(sample.points[row]) - sample.targets[row]);
    const double worst = std::max(*std::max_element(losses.begin(), losses.end()), 1e-9);
    const double loss = std::inner_product(losses.begin(), losses.end(), weights.begin(), 1e-12) / worst /
                        std::accumulate(weights.begin(), weights.end(), 0.0);
    if (loss >= 0.5 && !forest.trees.empty()) break;
    const double beta = std::min(loss, 0.49) / (1 - std::min(loss, 0.49));
    forest.base = single.base;
    forest.trees.push_back(single.trees[0]);
    forest.votes.push_back(-std::log(beta));
    for (std::size_t row = 0; row < rows; ++row)
      weights[row] *= static_cast<float>(std::pow(beta, 1 - losses[row] / worst));
    const float mean = std::accumulate(weights.begin(), weights.end(), 0.0F) / static_cast<float>(rows);
    for (float& weight : weights) weight /= mean;
  }
  return forest;
}

}  // namespace evenkeel
