#pragma once

#include "client/grammar/arguments.h"

namespace evenkeel {

/// Where GNU parallel looks for a user's files, the most important first.
std::vector<std::string> parallelFolders();

/// Adds the options from $PARALLEL, and from GNU parallel's config files or the profiles that -J names.
/// Returns the warnings.
std::vector<std::string> addParallelSettings(Arguments& arguments);

/// The lines that are neither blank nor comments.
std::vector<std::string> settingLines(const std::string& path);

}  // namespace evenkeel
