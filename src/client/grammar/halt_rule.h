#pragma once

#include <string_view>

#include "base/domain/batch_spec.h"

namespace evenkeel {

/// "now,fail=1", "soon,success=20%", "never", and GNU parallel's older numbers.
HaltRule parseHaltRule(std::string_view text);

}  // namespace evenkeel
