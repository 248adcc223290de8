#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "base/domain/hash.h"

namespace evenkeel {

/// A joint Gaussian belief over named regression weights, updated one observation at a time.
class Weights {
 public:
  struct Entry {
    std::uint32_t index = 0;
    double value = 0;
  };
  using Row = std::vector<Entry>;

  /// Bounds the cost of an update, which is quadratic in the number of weights.
  static constexpr std::size_t kCapacity = 448;

  [[nodiscard]] std::size_t size() const { return mean_.size(); }
  [[nodiscard]] std::optional<std::uint32_t> find(Key name) const;
  /// Adds an independent weight with mean zero, if there is room.
  std::optional<std::uint32_t> add(Key name, double variance);

  [[nodiscard]] double mean(const Row& row) const;
  [[nodiscard]] double variance(const Row& row) const;
  /// Takes in that `row` came out `surprise` above its mean, measured with variance `noise`.
  void update(const Row& row, double surprise, double noise);

 private:
  [[nodiscard]] static std::size_t rowStart(std::size_t i) { return i * (i + 1) / 2; }

  std::unordered_map<Key, std::uint32_t> indices_;
  std::vector<double> mean_;
  std::vector<double> covariance_;  ///< The lower triangle, row by row.
  std::vector<double> gain_;
};

/// Sets `row` to `row + factor * other`.
void addScaled(Weights::Row& row, const Weights::Row& other, double factor);

}  // namespace evenkeel
