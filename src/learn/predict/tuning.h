#pragma once

#include <span>

#include "learn/predict/regression.h"

namespace evenkeel {

/// Moves the scales, and the choice of which readings to use, towards those under which the
/// latest runs would have been predicted best. Its work is bounded whatever the history.
void tune(std::span<const Observation> history, const Prior& prior, int rounds, Scales& scales,
          Vocabulary& vocabulary);

}  // namespace evenkeel
