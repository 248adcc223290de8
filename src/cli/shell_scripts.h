#pragma once

#include <string_view>

namespace evenkeel {

extern const std::string_view kBashFunctions;
extern const std::string_view kZshFunctions;

}  // namespace evenkeel
