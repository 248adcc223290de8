#pragma once

#include <evenkeel/split.h>

#include <map>

#include "engine/split/splitter.h"

namespace evenkeel {

struct SplitHistory::Content {
  std::map<std::string, PieceCost> costs;
  std::vector<AbilityExample> examples;
};

}  // namespace evenkeel
