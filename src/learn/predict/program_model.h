#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "base/domain/explanation.h"
#include "base/domain/prediction.h"
#include "learn/predict/kind_speeds.h"
#include "learn/predict/power_model.h"
#include "learn/predict/script_versions.h"
#include "learn/predict/time_estimator.h"
#include "learn/predict/tuning.h"

namespace evenkeel {

/// All that is known about one program: a bounded set of its runs, and the models fitted to them.
/// Each run updates the models at once; they are tuned and rebuilt each time the runs have grown by half.
class ProgramModel {
 public:
  /// `run` is given the shape. Adds the runs that no longer fit to `forgotten`.
  void add(CommandShape shape, Observation run, std::vector<ExampleId>& forgotten);
  void expect(CommandShape shape);

  [[nodiscard]] bool needsFit() const;
  /// Fits it if that is due, or if `prior` differs enough from the one in use on a kind with few runs.
  void prepare(Prior prior);

  /// These need a prepared model.
  void predict(CommandShape shape, std::span<const Key> kinds, std::span<Prediction> answers);
  Explanation explain(CommandShape shape);
  /// For its latest commands.
  const KindLevels& kindLevels();

  [[nodiscard]] const std::vector<Observation>& runs() const { return runs_; }
  /// A measure of the memory that its runs take: one for each short command.
  [[nodiscard]] std::size_t bulk() const { return bulk_; }
  [[nodiscard]] bool expectsMany() const { return upcoming_.size() > 1; }
  [[nodiscard]] bool everFitted() const { return times_.has_value(); }
  [[nodiscard]] std::size_t kindCount() const { return runsByKind_.size(); }
  [[nodiscard]] std::uint32_t runsOn(Key kind) const;

 private:
  [[nodiscard]] std::vector<const CommandShape*> sample() const;
  void fit(Prior prior);
  void absorb(const Observation& run, bool scored);
  void thin(std::vector<ExampleId>& forgotten);

  std::vector<Observation> runs_;
  std::deque<CommandShape> upcoming_;
  std::map<Key, std::uint32_t> runsByKind_;
  ScriptVersions scripts_;
  std::size_t bulk_ = 0;
  std::size_t lateRuns_ = 0;
  std::size_t runsAtFit_ = 0;
  std::size_t runsSinceFit_ = 0;
  std::size_t sampleAtFit_ = 0;
  std::size_t expectedSinceFit_ = 0;
  /// Commands whose context the vocabulary overlooks bring a fit forward, but ever more rarely.
  std::size_t overlooked_ = 0;
  std::size_t earlyFits_ = 0;

  Prior prior_;
  Scales scales_;
  Vocabulary vocabulary_;
  std::optional<TimeEstimator> times_;
  PowerModel power_;
  std::optional<CpuShares> shares_;
  KindLevels kindLevels_;
};

}  // namespace evenkeel
