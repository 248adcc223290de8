#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "domain/prediction.h"
#include "predict/command_memory.h"
#include "predict/power_model.h"
#include "predict/tuning.h"

namespace evenkeel {

/// All that is known about one program: a bounded set of its runs, and the model fitted to them.
/// Each run updates the model at once; it is tuned and rebuilt each time the runs have grown by half.
class ProgramModel {
 public:
  /// Adds the runs that no longer fit to `forgotten`.
  void add(Observation run, std::vector<LessonId>& forgotten);
  void expect(CommandShape shape);

  [[nodiscard]] bool needsFit() const;
  void fit(Prior prior);
  /// Whether `prior` differs enough from the one in use, on a kind with few runs, to fit again.
  [[nodiscard]] bool wouldGainFrom(const Prior& prior) const;

  /// These two need a fitted model.
  void predict(const CommandShape& shape, std::span<const Key> kinds, std::span<Prediction> answers);
  /// The mean log time of its latest commands on each kind that it has run on.
  const std::map<Key, double>& kindLevels();

  [[nodiscard]] const std::vector<Observation>& runs() const { return runs_; }
  [[nodiscard]] bool expectsMany() const { return upcoming_.size() > 1; }
  [[nodiscard]] std::size_t kindCount() const { return runsByKind_.size(); }

 private:
  [[nodiscard]] std::vector<const CommandShape*> sample() const;
  void absorb(const Observation& run);
  void thin(std::vector<LessonId>& forgotten);
  [[nodiscard]] std::uint32_t runsOn(Key kind) const;

  std::vector<Observation> runs_;
  std::deque<CommandShape> upcoming_;
  std::map<Key, std::uint32_t> runsByKind_;
  std::size_t runsAtFit_ = 0;
  std::size_t runsSinceFit_ = 0;
  std::size_t sampleAtFit_ = 0;
  std::size_t expectedSinceFit_ = 0;
  std::size_t muteRuns_ = 0;  ///< Stopped too early to say anything.

  Prior prior_;
  Scales scales_;
  Vocabulary vocabulary_;
  std::optional<Regression> regression_;
  CommandMemory memory_;
  PowerModel power_;
  std::optional<CpuShares> shares_;
  double widening_ = 1;  ///< Keeps the 80% range at 80% where the noise is not Gaussian.
  std::map<Key, double> kindLevels_;
};

}  // namespace evenkeel
