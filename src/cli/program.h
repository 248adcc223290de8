#pragma once

#include <string>
#include <vector>

namespace evenkeel {

/// Runs `evenkeel WORD...` and returns its exit status.
int runProgram(const std::vector<std::string>& words);

}  // namespace evenkeel
