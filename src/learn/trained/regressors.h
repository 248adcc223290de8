#pragma once

#include <variant>

#include "learn/trained/encoder.h"

/// The trained forms of every model family. Each gives log seconds.
namespace evenkeel {

struct Forest {
  struct Node {
    std::int32_t column = -1;  ///< -1 for a leaf.
    float value = 0;           ///< The threshold, or a leaf's result.
    /// The node for values under the threshold. The other follows it, and both come after this one.
    std::uint32_t below = 0;
  };
  using Tree = std::vector<Node>;

  [[nodiscard]] static double walk(const Tree& tree, const Point& point);
  [[nodiscard]] double predict(const Point& point) const;

  std::vector<Tree> trees;
  double base = 0;
  double scale = 1;
  /// If there are any, the result is the trees' weighted median rather than their scaled sum.
  std::vector<double> votes;
};

struct Neighbours {
  [[nodiscard]] double predict(const Point& point) const;

  std::size_t count = 5;
  std::vector<Point> points;
  std::vector<double> targets;
};

/// How alike two runs' times are: a sum over every pair of a way in which their programs can be
/// alike and a way in which their devices can.
struct Covariance {
  enum Likeness : std::size_t { Always, Linear, Near, Same, FirstOfWords };
  /// For each text column: the same word, and the same word with near numbers.
  static constexpr std::size_t kMostTexts = 4;
  static constexpr std::size_t kLikenesses = FirstOfWords + 2 * kMostTexts;
  /// Any two devices, devices with like traits, and the same device.
  static constexpr std::size_t kScopes = 3;

  struct Parts {
    std::array<double, kLikenesses> programs{};
    std::array<double, kScopes> devices{};
    double distance = 0;       ///< Between the numbers.
    double traitDistance = 0;  ///< Squared.
  };

  [[nodiscard]] Parts parts(const Point& a, const Point& b) const;
  [[nodiscard]] double total(const Parts& parts) const;

  /// For each number: its weight in the distance, and in the linear likeness.
  std::vector<double> relevance;
  std::vector<double> slopes;
  double traitRelevance = 1;
  std::array<std::array<double, kScopes>, kLikenesses> amplitudes{};
};

struct GaussianProcess {
  [[nodiscard]] double predict(const Point& point) const;

  Covariance covariance;
  double mean = 0;
  std::vector<Point> points;
  std::vector<double> weights;
};

using Regressor = std::variant<Forest, Neighbours, GaussianProcess>;

}  // namespace evenkeel
