#pragma once

#include <string>
#include <string_view>

namespace evenkeel {

/// With \n, \r, \t and octal codes as in C, and with `all`, also \\, \xHH and the rarer letters.
std::string unescaped(std::string_view text, bool all = true);

}  // namespace evenkeel
