#pragma once

#include <span>
#include <vector>

#include "base/domain/batch_spec.h"
#include "client/inspect/clues.h"

namespace evenkeel {

inline constexpr const char* kInspectionCutShort =
    "looking at the files that the commands name took too long, so some times are predicted without them";

struct Inspection {
  /// The clues that all the commands have. They are kept once, and left out of each command's own.
  std::vector<NamedClue> shared;
  bool cutShort = false;  ///< The file system was too slow, so some commands lack sizes or clues.

  [[nodiscard]] std::vector<Clue> sharedClues() const;
};

struct InspectionLimits {
  /// For measuring folders and reading files; and for everything, besides a little for each path.
  Seconds reading{3};
  Seconds looking{5};
};

/// Sets the commands' inputs and clues from the files that they name and the variables that they inherit.
Inspection inspectCommands(std::span<Command* const> commands, const LaunchContext& context,
                           const InspectionLimits& limits = {});

/// The same for jobs, with their variants and the inputs that are staged for them.
Inspection inspectJobs(std::span<JobSpec* const> jobs, const LaunchContext& context);

}  // namespace evenkeel
