#pragma once

#include <span>

#include "domain/prediction.h"
#include "predict/regression.h"

namespace evenkeel {

/// A lesson as the models use it.
struct Observation {
  LessonId id;
  CommandShape shape;
  Key kind = 0;
  double logSeconds = 0;
  bool lowerBound = false;
  Watts power;
  std::optional<CpuShares> shares;
};

/// Moves the scales, and the choice of which readings to use, towards those under which the
/// latest runs would have been predicted best. Its work is bounded whatever the history.
void tune(std::span<const Observation> history, const Prior& prior, int rounds, Scales& scales,
          Vocabulary& vocabulary);

}  // namespace evenkeel
