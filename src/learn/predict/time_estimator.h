#pragma once

#include "learn/predict/calibration.h"
#include "learn/predict/command_memory.h"
#include "learn/predict/track_record.h"
#include "learn/predict/trends.h"

namespace evenkeel {

/// Predicts one program's times, by every rule at once. It is made anew whenever the program is tuned.
class TimeEstimator {
 public:
  TimeEstimator(const Scales& scales, const Prior& prior);

  /// Only runs that are `scored` count for the rules' track record and the width of ranges.
  void observe(const Observation& run, const Terms& terms, bool scored);
  /// The regression keeps the prior that it was made with.
  void assume(Prior prior);
  [[nodiscard]] const Prior& assumed() const { return assumptions_.prior; }

  /// What the rules believe together, given the runs of all commands.
  void believe(const CommandShape& shape, const Terms& terms, std::span<const Key> kinds,
               std::span<Belief> beliefs);
  /// This also heeds the runs of that very command. `ignorance` is a further variance.
  void predict(const CommandShape& shape, const Terms& terms, double ignorance, std::span<const Key> kinds,
               std::span<Prediction> answers);

  /// Takes in how far a script's first run was from what was expected of it.
  void observeNewScript(double miss, double explainedVariance);
  [[nodiscard]] double versionVariance() const { return assumptions_.versionVariance; }
  [[nodiscard]] const Familiarity& familiarity() const { return trends_.familiarity(); }
  [[nodiscard]] std::size_t muteRuns() const { return muteRuns_; }

 private:
  void learn(const Observation& run, const Terms& terms, bool scored);

  Regression regression_;
  Trends trends_;
  Assumptions assumptions_;
  TrackRecord record_;
  CommandMemory memory_;
  Calibration calibration_;
  double newScripts_ = 0;
  std::size_t muteRuns_ = 0;  ///< Stopped too early to say anything.
};

}  // namespace evenkeel
