#pragma once

#include "client/grammar/arguments.h"

namespace evenkeel {

/// Writes a man page for the program and for each command, from what --help says.
int writeManual(const std::vector<Subcommand>& subcommands, const std::string& folder);

}  // namespace evenkeel
