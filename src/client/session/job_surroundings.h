#pragma once

#include "base/domain/batch_spec.h"
#include "client/grammar/arguments.h"

namespace evenkeel {

/// Changes the jobs' niceness and variables, and gives them a prologue, as the options ask.
void applySurroundings(const Arguments& arguments, BatchSpec& spec);
Pacing readPacing(const Arguments& arguments);
/// --workdir, as a pattern.
std::optional<std::string> workingFolder(const Arguments& arguments);
/// --tmpdir, or else TMPDIR.
std::string temporaryFolder(const Arguments& arguments);

}  // namespace evenkeel
