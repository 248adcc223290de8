#pragma once

#include "client/grammar/arguments.h"

namespace evenkeel {

/// `evenkeel kernel profile`.
int profileKernels(const Arguments& arguments);

}  // namespace evenkeel
