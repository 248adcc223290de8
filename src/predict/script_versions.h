#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "reading/command_shape.h"

namespace evenkeel {

/// The scripts that have run under one program's name, by place and by content.
///
/// Runs from an imported history, or from before scripts were looked at, name neither. They are taken for
/// runs of the first script that is seen, or later of the latest.
class ScriptVersions {
 public:
  struct Standing {
    bool unseen = false;        ///< No run has had this content.
    std::optional<Key> edited;  ///< What the file held at its latest run, if that is different.
  };

  /// Gives the shape the location and version under which it is learned.
  Standing identify(CommandShape& shape) const;
  /// The same, for a run.
  Standing admit(CommandShape& shape);

 private:
  Key firstLocation_ = 0;
  Key firstVersion_ = 0;
  Key latestLocation_ = 0;
  std::unordered_set<Key> versions_;
  std::unordered_map<Key, Key> latestAt_;
};

}  // namespace evenkeel
