#pragma once

#include "client/grammar/arguments.h"

namespace evenkeel {

/// Every option of GNU parallel 20221122, with how Evenkeel stands to it.
std::vector<Option> parallelOptions();

}  // namespace evenkeel
