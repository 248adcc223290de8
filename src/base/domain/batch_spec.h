#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/domain/ids.h"
#include "base/domain/job.h"
#include "base/domain/split_spec.h"
#include "base/domain/units.h"

namespace evenkeel {

/// What each job of a batch needs, and so which devices the batch may use.
struct Needs {
  std::vector<std::string> on;  ///< Types, kinds or names. Empty when --on was not given.
  int slots = 1;
  int gpus = 1;
  Bytes memory;
  Bytes gpuMemory;
  std::vector<std::string> variants;  ///< The type or kind that each variant command is for.
  int maxRunning = 0;                 ///< -j; zero for no cap.
  bool nested = false;                ///< It was submitted by a job.
  bool gpusOnly = false;
  /// The submitter's own GPU masks, where set.
  std::optional<std::string> nvidiaMask;
  std::optional<std::string> amdMask;
  /// The jobs' files are sent to other machines. Otherwise only those that share `folder` can run them.
  bool staged = false;
  std::string folder;
  bool portable = false;  ///< Every job is, so emulated devices can run them.

  bool operator==(const Needs&) const = default;
  [[nodiscard]] bool mayOverbook() const { return maxRunning > 0 || nested; }
  /// Whether smaller jobs could keep such a job from ever fitting.
  [[nodiscard]] bool wide() const { return slots > 1 || gpus > 1 || memory.value > 0 || gpuMemory.value > 0; }
};

/// GNU parallel's --halt. The numbers are stored.
struct HaltRule {
  enum class When { Never = 0, Soon = 1, Now = 2 };
  enum class Counting { Failures = 0, Successes = 1, Both = 2 };
  When when = When::Never;
  Counting counting = Counting::Failures;
  double threshold = 0;
  bool percent = false;
};

/// The submitter's surroundings, which the jobs inherit.
struct LaunchContext {
  std::string folder;
  std::string shell;
  std::string environment;  ///< NAME=VALUE entries, each ended by a NUL.
  unsigned umask = 022;
  int niceness = 0;
};

/// The numbers are stored.
enum class Objective { Time = 0, Energy = 1 };

struct BatchSpec {
  Needs needs;
  int priority = 0;
  std::vector<BatchId> after;
  int tries = 1;
  std::optional<Seconds> timeout;
  std::optional<Seconds> estimate;
  std::optional<Seconds> deadline;  ///< Counted from submission.
  std::string policy = "plan";
  Objective objective = Objective::Time;
  bool inOrder = false;
  bool restartable = false;
  HaltRule halt;
  LaunchContext launch;
  std::string joblog;  ///< An absolute path, or empty.
  bool keepOrder = false;
  bool tagged = false;
  std::vector<std::string> exported;  ///< The variables that go to other machines.
  std::optional<SplitSpec> split;
  StagedFiles splitFiles;  ///< A split's --input and --output, before {from} and {to} are filled in.
  int checkpointSignal = 0;
  std::string mark;         ///< Random, to tell its folders from those of another home's batch.
  std::vector<Clue> clues;  ///< Those that all its commands have, besides their own.
};

}  // namespace evenkeel
