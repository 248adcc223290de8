#include "learn/predict/weights.h"

#include <algorithm>
#include <array>

namespace evenkeel {

std::optional<std::uint32_t> Weights::find(Key name) const {
  const auto found = indices_.find(name);
  return found == indices_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::uint32_t> Weights::add(Key name, double variance) {
  if (size() == kCapacity) return std::nullopt;
  const auto index = static_cast<std::uint32_t>(size());
  indices_.emplace(name, index);
  mean_.push_back(0);
  covariance_.resize(rowStart(size()));
  covariance_.back() = variance;
  return index;
}

double Weights::mean(const Row& row) const {
  double sum = 0;
  for (const Entry& entry : row) sum += entry.value * mean_[entry.index];
  return sum;
}

double Weights::variance(const Row& row) const {
  double sum = 0;
  for (std::size_t a = 0; a < row.size(); ++a) {
    double cross = 0;
    for (std::size_t b = 0; b < a; ++b) {
      const auto [column, line] = std::minmax(row[a].index, row[b].index);
      cross += row[b].value * covariance_[rowStart(line) + column];
    }
    sum += row[a].value * (2 * cross + row[a].value * covariance_[rowStart(row[a].index) + row[a].index]);
  }
  return std::max(sum, 0.0);
}

void Weights::update(const Row& row, double surprise, double noise) {
  const std::size_t count = size();
  gain_.assign(count, 0);
  for (const auto& [index, value] : row) {
    for (std::size_t i = 0; i < index; ++i) gain_[i] += value * covariance_[rowStart(index) + i];
    for (std::size_t i = index; i < count; ++i) gain_[i] += value * covariance_[rowStart(i) + index];
  }
  double explained = 0;
  for (const auto& [index, value] : row) explained += value * gain_[index];
  const double total = std::max(explained, 0.0) + noise;
  for (std::size_t i = 0; i < count; ++i) mean_[i] += gain_[i] * surprise / total;

  // Leaving settled weights a little uncertain saves the quadratic step and lets them follow drift.
  constexpr double kSettled = 0.005;
  if (explained < kSettled * noise) return;
  const double* gain = gain_.data();
  for (std::size_t i = 0; i < count; ++i) {
    double* line = &covariance_[rowStart(i)];
    const double factor = gain[i] / total;
    for (std::size_t j = 0; j <= i; ++j) line[j] -= factor * gain[j];
  }
}

void addScaled(Weights::Row& row, const Weights::Row& other, double factor) {
  std::array<std::uint16_t, Weights::kCapacity> position{};
  for (std::size_t at = 0; at < row.size(); ++at)
    position[row[at].index] = static_cast<std::uint16_t>(at + 1);
  for (const auto& [index, value] : other) {
    if (position[index] == 0) {
      row.push_back({index, factor * value});
    } else {
      row[position[index] - 1U].value += factor * value;
    }
  }
}

}  // namespace evenkeel
