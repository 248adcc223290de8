#pragma once

#include <vector>

#include "domain/hash.h"
#include "domain/job.h"

namespace evenkeel {

/// A command as the learner sees it. A place is where a value stands: after an option, after
/// "key=", or at a position.
struct CommandShape {
  /// A value taken as a name.
  struct Label {
    Key place = 0;
    Key value = 0;
    bool numeric = false;
  };
  /// A value taken as an amount: a number, digits inside a word, or the size of a file.
  struct Magnitude {
    Key place = 0;
    double logValue = 0;
    double expectedSlope = 0;  ///< Of log time against logValue, before any run.
  };

  Key program = 0;
  Key identity = 0;  ///< Equal for equal commands on files of equal sizes.
  std::vector<Label> labels;
  std::vector<Magnitude> magnitudes;
};

CommandShape shapeOf(const Command& command, int width);

}  // namespace evenkeel
