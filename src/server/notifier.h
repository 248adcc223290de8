#pragma once

#include "server/journal.h"

namespace evenkeel {

/// Runs the --notify command of a batch whose end is on disk, unless that has been done. Returns why it
/// cannot.
std::optional<std::string> notifyOfEnd(const Context& context, Journal& journal, BatchId id);

}  // namespace evenkeel
