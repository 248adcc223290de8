#pragma once

#include <string>
#include <vector>

#include "base/domain/hash.h"
#include "base/domain/ids.h"

namespace evenkeel {

/// What a job or a batch waits for. It is in an earlier batch, or earlier in the same, so there are no
/// cycles.
struct Edge {
  /// Number 0 is the whole batch. On its way to the coordinator, batch 0 is the list that it comes with.
  JobId earlier;
  bool anyEnd = false;  ///< Otherwise only success will do.

  auto operator<=>(const Edge&) const = default;
};

/// Leaves one edge for each earlier job or batch, the stricter.
void dropRepeats(std::vector<Edge>& edges);

struct StampedFile {
  std::string path;
  Key stamp = 0;  ///< Of its size and date, or those of a folder's files. Zero if it is missing.
};

/// A job's place in a pipeline. Paths are seen from its batch's folder.
struct Links {
  std::string name;
  std::vector<Edge> after;
  std::vector<StampedFile> inputs;
  std::vector<std::string> outputs;
  bool remembered = false;  ///< Its success is kept for --update.
  AttemptId madeBy;         ///< If --update has skipped it, the attempt whose work still holds.
};

/// A path as it is compared with other jobs'.
std::string fullPath(const std::string& folder, const std::string& path);

}  // namespace evenkeel
