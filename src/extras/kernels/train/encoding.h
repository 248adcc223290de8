#pragma once

#include "extras/kernels/train/dataset.h"

namespace evenkeel {

/// Learns from these rows alone how to scale the `features`, and which devices are alike.
/// Columns that never vary are left out.
Encoder fitEncoder(const Dataset& data, const Rows& rows, const std::vector<std::string>& features);

}  // namespace evenkeel
