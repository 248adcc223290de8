#pragma once

#include "client/grammar/arguments.h"
#include "client/grammar/job_list.h"

namespace evenkeel {

Separators separatorsOf(const Arguments& arguments);
/// Whether the jobs get blocks of the input, and not arguments.
bool pipesInput(const Arguments& arguments);
/// Whether the list of arguments is on standard input.
bool readsStandardInput(const Arguments& arguments);

/// What the options say of the input and the commands. With --pipe-part, it takes the files out of `words`.
JobListOptions readListOptions(const Arguments& arguments, std::vector<std::string>& words);

}  // namespace evenkeel
