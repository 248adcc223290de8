#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "learn/reading/command_shape.h"

namespace evenkeel {

/// The script that another was made from, by editing or by copying.
struct ScriptOrigin {
  Key location = 0;
  Key version = 0;
  bool copied = false;

  /// The shape as it would be with that script.
  void apply(CommandShape& shape) const {
    shape.location = location;
    shape.version = version;
  }
};

/// The scripts that have run under one program's name. A version is one content in one place.
///
/// Runs from an imported history, or from before scripts were looked at, name neither. They are taken for
/// runs of the first script that is seen, or later of the latest.
class ScriptVersions {
 public:
  struct Standing {
    bool unseen = false;
    std::optional<ScriptOrigin> origin;  ///< Of one that is unseen, if it has run.
  };

  /// Gives the shape the location and version under which it is learned.
  Standing identify(CommandShape& shape) const;
  /// The same, for a run.
  Standing admit(CommandShape& shape);

 private:
  Key firstLocation_ = 0;
  Key firstVersion_ = 0;
  ScriptOrigin latest_;
  std::unordered_set<Key> names_;
  std::unordered_set<Key> versions_;
  std::unordered_map<Key, ScriptOrigin> latestAt_;
  std::unordered_map<Key, ScriptOrigin> latestWithContent_;
};

}  // namespace evenkeel
