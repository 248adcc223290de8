#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "base/domain/job.h"
#include "client/inspect/clues.h"

namespace evenkeel {

/// Divides the clues of a batch's commands into those that all have, and each one's own. A sweep's config
/// files mostly agree, so little is left to store for each job.
class ClueSharing {
 public:
  /// The clues of each file that one command names. They must outlive this.
  using Files = std::vector<const std::vector<NamedClue>*>;

  void addCommand(const Files& files);
  /// Gives the commands their own clues, in the order in which they were added. Returns the shared ones.
  [[nodiscard]] std::vector<NamedClue> divide(std::span<Command* const> commands) const;

 private:
  std::map<Files, std::uint32_t> groups_;
  std::vector<std::uint32_t> groupOfCommand_;
};

}  // namespace evenkeel
