#pragma once

#include <string>
#include <vector>

#include "analysis/report/json.h"
#include "base/domain/explanation.h"
#include "base/domain/job.h"
#include "client/inspect/clues.h"

namespace evenkeel {

/// What was taken from one command, and what its program's runs say about each part.
class CommandParts {
 public:
  /// `clues` are the command's, with their names.
  CommandParts(const Command& command, const std::vector<NamedClue>& clues, const Explanation& explanation);

  [[nodiscard]] std::string text() const;
  /// Adds the fields program, script and parts.
  void addTo(Json& object) const;

 private:
  struct Part {
    std::string source;  ///< "command", "input", "variable" or a config file's path.
    std::string name;
    std::string value;
    std::optional<Bytes> size;
    std::optional<Explanation::Part> verdict;

    [[nodiscard]] bool noteworthy() const;
    [[nodiscard]] std::string effect() const;
  };

  std::string program_;
  std::string scriptPath_;
  Explanation::Script script_;
  std::vector<Part> parts_;
  std::vector<std::string> unread_;  ///< Files that only look like config files.
};

}  // namespace evenkeel
