#include "extras/kernels/train/encoding.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <numeric>
#include <set>

#include "extras/kernels/train/families.h"

namespace evenkeel {
namespace {

constexpr std::size_t kMostWords = 2000;
constexpr std::size_t kRunsCompared = 400;

std::optional<Encoder::Number> numberColumn(const Dataset& data, const Rows& rows, const std::string& name) {
  constexpr double kWideRange = 30;
  std::vector<double> values;
  double least = std::numeric_limits<double>::infinity();
  double most = 0;
  for (const std::size_t row : rows) {
    const FeatureValue& value = data.runs[row].features.at(name);
    if (!value.isNumber()) continue;
    values.push_back(value.number);
    if (value.number != 0) least = std::min(least, std::abs(value.number));
    most = std::max(most, std::abs(value.number));
  }
  if (std::adjacent_find(values.begin(), values.end(), std::not_equal_to<>()) == values.end())
    return std::nullopt;

  // With no zero to stay clear of, a plain logarithm makes power laws straight.
  const bool positive = *std::min_element(values.begin(), values.end()) > 0;
  Encoder::Number column{name, positive                    ? least / 1000
                               : most > kWideRange * least ? std::max(least, most / 1e12)
                                                           : 0};
  const auto count = static_cast<double>(values.size());
  for (const double value : values) column.centre += column.warped(value) / count;
  double variance = 0;
  for (const double value : values) variance += std::pow(column.warped(value) - column.centre, 2) / count;
  column.scale = std::sqrt(variance);
  return std::isnormal(column.scale) ? std::optional(column) : std::nullopt;
}

Encoder::Text textColumn(const Dataset& data, const Rows& rows, const std::string& name) {
  std::map<std::string, std::size_t> counts;
  for (const std::size_t row : rows) ++counts[data.runs[row].features.at(name).text];
  Encoder::Text column{name};
  for (const auto& [word, count] : counts) column.words.push_back(word);
  std::stable_sort(column.words.begin(), column.words.end(),
                   [&](const std::string& a, const std::string& b) { return counts[a] > counts[b]; });
  column.words.resize(std::min(column.words.size(), kMostWords));
  return column;
}

/// Each device's log time for the same runs, as far as a forest can fill in those that it never made.
Eigen::MatrixXd timesByDevice(const Dataset& data, const Rows& rows, const Encoder& encoder) {
  Sample sample(data, rows, encoder);
  const std::size_t width = sample.points[0].values.size();
  const auto moveTo = [&](Point& point, std::size_t device) {
    point.values.resize(width);
    point.values.resize(width + encoder.devices.size());
    point.values[width + device] = 1;
  };
  for (Point& point : sample.points) moveTo(point, point.device);
  const Forest forest = growExtraTrees(sample, {.trees = 24});

  const std::size_t runs = std::min(rows.size(), kRunsCompared);
  Eigen::MatrixXd times(encoder.devices.size(), runs);
  for (Eigen::Index run = 0; run < times.cols(); ++run) {
    Point point = sample.points[run * rows.size() / runs];
    for (Eigen::Index device = 0; device < times.rows(); ++device) {
      moveTo(point, device);
      times(device, run) = forest.predict(point);
    }
  }
  return times;
}

/// A device's mean log time, and the principal components of what is left.
void findTraits(const Dataset& data, const Rows& rows, Encoder& encoder) {
  Eigen::MatrixXd times = timesByDevice(data, rows, encoder);
  times.rowwise() -= times.colwise().mean().eval();
  const Eigen::VectorXd levels = times.rowwise().mean();
  times.colwise() -= levels;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(times * times.transpose() / times.cols());
  for (Eigen::Index device = 0; device < times.rows(); ++device) {
    Encoder::Traits& traits = encoder.traits[device];
    traits[0] = static_cast<float>(levels[device]);
    for (Eigen::Index trait = 1; trait < std::min<Eigen::Index>(Encoder::kTraits, times.rows()); ++trait) {
      const Eigen::Index component = times.rows() - trait;
      traits[trait] = static_cast<float>(solver.eigenvectors()(device, component) *
                                         std::sqrt(std::max(solver.eigenvalues()[component], 0.0)));
    }
  }
}

}  // namespace

Encoder fitEncoder(const Dataset& data, const Rows& rows, const std::vector<std::string>& features) {
  Encoder encoder;
  for (const auto& [name, numeric] : data.columns) {
    if (std::count(features.begin(), features.end(), name) == 0) continue;
    if (numeric) {
      if (const auto column = numberColumn(data, rows, name)) encoder.numbers.push_back(*column);
      continue;
    }
    // A word for each row is a label, from which nothing carries over.
    Encoder::Text column = textColumn(data, rows, name);
    if (column.words.size() > 1 && column.words.size() < rows.size())
      encoder.texts.push_back(std::move(column));
  }
  std::set<std::string> devices;
  for (const std::size_t row : rows) devices.insert(data.runs[row].device);
  encoder.devices.assign(devices.begin(), devices.end());
  encoder.traits.resize(devices.size());
  if (devices.size() > 1) findTraits(data, rows, encoder);
  return encoder;
}

}  // namespace evenkeel
