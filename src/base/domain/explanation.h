#pragma once

#include <vector>

#include "base/domain/hash.h"

namespace evenkeel {

/// What the runs of a program say about the parts of one command.
struct Explanation {
  /// The numbers of these two are sent between processes.
  enum class Script { Known = 0, Edited = 1, New = 2, Copied = 3 };
  enum class Standing { NeverVaried = 0, Varied = 1, New = 2 };

  struct Part {
    Key place = 0;
    Standing standing = Standing::NeverVaried;
    double span = 1;    ///< The longest prediction over the shortest, as it takes the values that it has had.
    double beyond = 1;  ///< An amount, over the nearest that a run has had, if it lies outside them.
  };

  Script script = Script::Known;
  std::vector<Part> parts;
};

}  // namespace evenkeel
