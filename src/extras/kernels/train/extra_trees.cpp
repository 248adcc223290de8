// Geurts et al.'s extremely randomised trees: the best of one random threshold for each column.
#include <algorithm>
#include <numeric>

#include "base/domain/hash.h"
#include "base/domain/random.h"
#include "extras/kernels/train/families.h"

namespace evenkeel {
namespace {

/// Leaves grow with the sample, which bounds the model's size.
constexpr std::size_t kMostLeaves = 4000;

class Grower {
 public:
  Grower(const Sample& sample, const Settings& settings)
      : gains(sample.points[0].values.size()),
        sample_(sample),
        columnShare_(settings.columnShare),
        leaf_(std::max(settings.leaf, sample.points.size() / kMostLeaves)) {}

  Forest::Tree grow() {
    Rows rows(sample_.points.size());
    std::iota(rows.begin(), rows.end(), 0);
    Forest::Tree tree(1);
    for (std::vector<std::pair<std::size_t, std::span<std::size_t>>> open{{0, rows}}; !open.empty();) {
      const auto [node, part] = open.back();
      open.pop_back();
      tree[node] = bestSplit(part);
      const Forest::Node split = tree[node];
      if (split.column < 0) continue;
      const auto middle = std::partition(part.begin(), part.end(), [&](std::size_t row) {
        return sample_.points[row].values[split.column] < split.value;
      });
      tree[node].below = static_cast<std::uint32_t>(tree.size());
      open.emplace_back(tree.size(), std::span(part.begin(), middle));
      open.emplace_back(tree.size() + 1, std::span(middle, part.end()));
      tree.resize(tree.size() + 2);
    }
    return tree;
  }

  std::vector<double> gains;

 private:
  /// Leaves a random threshold for each column in `thresholds_`.
  void drawThresholds(std::span<const std::size_t> rows) {
    thresholds_ = highs_ = sample_.points[rows[0]].values;
    for (const std::size_t row : rows) {
      const std::vector<float>& values = sample_.points[row].values;
      for (std::size_t c = 0; c < values.size(); ++c) {
        thresholds_[c] = std::min(thresholds_[c], values[c]);
        highs_[c] = std::max(highs_[c], values[c]);
      }
    }
    for (std::size_t c = 0; c < thresholds_.size(); ++c) {
      if (highs_[c] > thresholds_[c] && random_.fraction() < columnShare_)
        thresholds_[c] += static_cast<float>(random_.fraction()) * (highs_[c] - thresholds_[c]);
    }
  }

  Forest::Node bestSplit(std::span<const std::size_t> rows) {
    const auto count = static_cast<float>(rows.size());
    double mean = 0;
    for (const std::size_t row : rows) mean += sample_.targets[row] / count;
    Forest::Node best{.value = static_cast<float>(mean)};
    if (rows.size() < 2 * leaf_) return best;

    drawThresholds(rows);
    counts_.assign(gains.size(), 0);
    sums_.assign(gains.size(), 0);
    for (const std::size_t row : rows) {
      const std::vector<float>& values = sample_.points[row].values;
      const auto deviation = static_cast<float>(sample_.targets[row] - mean);
      for (std::size_t c = 0; c < values.size(); ++c) {
        const float below = values[c] < thresholds_[c] ? 1 : 0;
        counts_[c] += below;
        sums_[c] += below * deviation;
      }
    }
    double most = 1e-12;
    // From a random start, since small nodes have many ties.
    for (std::size_t step = 0, first = random_.below(gains.size()); step < gains.size(); ++step) {
      const std::size_t c = (first + step) % gains.size();
      if (std::min(counts_[c], count - counts_[c]) < static_cast<float>(leaf_)) continue;
      const double gain = sums_[c] * sums_[c] * count / (counts_[c] * (count - counts_[c]));
      if (gain <= most * (1 + 1e-5)) continue;
      most = gain;
      best = {static_cast<std::int32_t>(c), thresholds_[c]};
    }
    if (best.column >= 0) gains[best.column] += most;
    return best;
  }

  const Sample& sample_;
  double columnShare_;
  std::size_t leaf_;
  Random random_{1};
  std::vector<float> thresholds_;
  std::vector<float> highs_;
  std::vector<float> counts_;
  std::vector<float> sums_;
};

}  // namespace

Forest growExtraTrees(const Sample& sample, const Settings& settings, std::vector<double>* importances) {
  Grower grower(sample, settings);
  Forest forest{.scale = 1 / static_cast<double>(settings.trees)};
  while (forest.trees.size() < settings.trees) forest.trees.push_back(grower.grow());
  if (importances != nullptr) *importances = grower.gains;
  return forest;
}

}  // namespace evenkeel
