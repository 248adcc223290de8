#pragma once

#include "server/context.h"

namespace evenkeel {

/// Measures the jobs' files again, now that earlier jobs have made them. It may take long.
void lookAgain(Revision& revision);

}  // namespace evenkeel
