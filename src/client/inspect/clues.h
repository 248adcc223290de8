#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/domain/clue.h"
#include "client/inspect/config_files.h"

namespace evenkeel {

/// A clue with its name, which is shown by `predict` and never stored.
struct NamedClue {
  std::string name;
  Clue clue;
};

/// The settings that are likeliest to decide the work: numbers first, and of those the least nested.
/// Those whose names suggest a secret are left out.
std::vector<NamedClue> cluesInSettings(std::vector<ConfigSetting> settings);

/// The variables that hold numbers, but for secrets and for those that only identify a session or process.
std::vector<NamedClue> cluesInEnvironment(std::string_view environment,
                                          const std::function<bool(std::string_view)>& mentioned);

}  // namespace evenkeel
