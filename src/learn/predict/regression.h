#pragma once

#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "learn/predict/belief.h"
#include "learn/predict/vocabulary.h"
#include "learn/predict/weights.h"

namespace evenkeel {

/// A Bayesian linear model of one program's log time.
///
/// Terms that commands share have joint weights. The terms of each setup, which can be very many,
/// are integrated out in closed form, so they cost nothing until that setup is asked about.
class Regression {
 public:
  Regression(Scales scales, Prior prior) : scales_(scales), prior_(std::move(prior)) {}

  void believe(const Terms& terms, std::span<const Key> kinds, std::span<Belief> beliefs);
  /// Returns what was believed just before.
  Belief observe(const Terms& terms, Key kind, double logSeconds);
  [[nodiscard]] std::size_t changeCount() const { return changes_.size(); }
  /// How far the times on `kind` have moved through the sudden changes after the first `known`.
  [[nodiscard]] double driftSince(std::size_t known, Key kind) const;

 private:
  /// The recent runs of one setup on one kind, averaged.
  struct Cell {
    Key kind = 0;
    double count = 0;
    double target = 0;
    Weights::Row row;
  };
  struct Encoded {
    Weights::Row row;
    double looseVariance = 0;  ///< Of terms that have no weight.
  };
  /// A row with the setup's own terms integrated out.
  struct Conditioned {
    Weights::Row row;
    double target = 0;
    double variance = 0;
  };
  struct Cached {
    double setupMean = 0;
    double doubtVariance = 0;
  };
  /// A sudden change, which adds one weight for all kinds and one for the kind that showed it.
  struct Change {
    Key kind = 0;
    std::uint32_t everywhere = 0;
    std::uint32_t onKind = 0;
  };

  void encode(const std::vector<Terms::Term>& terms, Key salt, bool grow, Encoded& into);
  void addChanges(Key kind, Weights::Row& row, std::size_t first = 0) const;
  [[nodiscard]] Conditioned condition(const Weights::Row& row, Key setup, Key kind) const;
  bool noticeChange(Key kind, double surprise, double deviation);
  void addToCell(Key setup, Key kind, const Weights::Row& row, double target);

  Scales scales_;
  Prior prior_;
  Weights weights_;
  std::unordered_map<Key, std::vector<Cell>> setups_;
  std::vector<Change> changes_;
  std::unordered_map<Key, double> lastSurprise_;  ///< In deviations, for each kind.
  std::unordered_map<Key, Cached> cache_;
};

}  // namespace evenkeel
