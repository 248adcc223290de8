#pragma once

#include <map>
#include <string>

#include "record/portable/checkpoint_file.h"

namespace evenkeel {

/// Each path below a folder, with what changes when its file does.
using Versions = std::map<std::string, std::string>;

Versions versionsIn(const std::string& folder);
FileSet changesIn(const std::string& folder, const Versions& before);

}  // namespace evenkeel
