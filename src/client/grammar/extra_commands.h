#pragma once

#include "client/grammar/arguments.h"

/// The commands whose words both evenkeel and an optional program read.
namespace evenkeel {

Subcommand modelSubcommand(Subcommand::Run run = nullptr);
Subcommand waveletSubcommand(Subcommand::Run run = nullptr);
Subcommand dashboardSubcommand(Subcommand::Run run = nullptr);

}  // namespace evenkeel
