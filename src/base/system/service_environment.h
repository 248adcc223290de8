#pragma once

#include <string>
#include <vector>

#include "base/system/home.h"

namespace evenkeel {

/// The entries that services need: to find their home, programs and drivers. They outlive the command that
/// started them, whose other variables may be secret. Jobs get their own submitter's variables.
std::vector<std::string> serviceEnvironment(const Home& home, std::string_view environment);

}  // namespace evenkeel
