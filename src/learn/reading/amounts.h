#pragma once

#include <optional>
#include <string_view>

namespace evenkeel {

/// The amount in a word such as "4096", "1e6", "64k", "1.5GB" or "1920x1080".
std::optional<double> amountIn(std::string_view word);

}  // namespace evenkeel
