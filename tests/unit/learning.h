#pragma once

#include <gtest/gtest.h>

#include <cmath>

#include "base/domain/random.h"
#include "learn/predict/learner.h"

namespace evenkeel {

class Learning : public testing::Test {
 protected:
  void ran(const Command& command, const std::string& kind, double seconds, bool stopped = false) {
    learner.learn({{++examples}, command, kind, 1, Seconds{seconds}, stopped});
  }
  Prediction predict(const Command& command, std::string_view kind) {
    Prediction answer;
    learner.predict({.command = &command}, {&kind, 1}, {&answer, 1});
    return answer;
  }
  /// How many times the true time the prediction is.
  double ratio(const Command& command, std::string_view kind, double seconds) {
    return predict(command, kind).median.count() / seconds;
  }
  /// About log-normal, with that deviation.
  double noise(double deviation) {
    return std::exp(2 * deviation * (random.fraction() + random.fraction() + random.fraction() - 1.5));
  }

  Learner learner;
  Random random{7};
  std::uint64_t examples = 0;
};

}  // namespace evenkeel
