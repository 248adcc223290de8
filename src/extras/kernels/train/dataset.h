#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/table/table.h"
#include "learn/trained/encoder.h"

namespace evenkeel {

/// Positions in a Dataset.
using Rows = std::vector<std::size_t>;

/// RUNS.csv.
struct Dataset {
  struct Run {
    Features features;
    std::string device;
    double logSeconds = 0;
  };
  struct Column {
    std::string name;
    bool numeric = true;
  };

  /// Throws an Error that names the row and column of anything unusable.
  explicit Dataset(const Table& table);

  [[nodiscard]] Rows all() const;
  /// The text column that most likely names the program, or else empty.
  [[nodiscard]] std::string programColumn() const;

  std::string name;
  std::vector<Column> columns;
  std::vector<Run> runs;
};

struct Split {
  Rows training;
  Rows heldOut;
};

/// Each row is held out in one of at most `count` splits. Rows with the same value in the column `group`,
/// if that is not empty, stay together.
std::vector<Split> foldsOf(const Dataset& data, const Rows& rows, std::size_t count,
                           const std::string& group);

/// Encoded runs.
struct Sample {
  Sample(const Dataset& data, const Rows& rows, const Encoder& encoder);

  std::vector<Point> points;
  std::vector<double> targets;
  std::size_t numbers = 0;  ///< How many of a point's values are numeric features.
};

}  // namespace evenkeel
