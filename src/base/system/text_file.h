#pragma once

#include <string>

#include "base/domain/limits.h"

namespace evenkeel {

struct LineLimits {
  std::size_t bytes = limits::kRowBytes;
  std::size_t lines = limits::kBatchBytes;
  bool endedByNul = false;
};

/// The bytes of a user's list or table; "-" is standard input. Throws an Error as soon as it is past a limit,
/// so that endless input is refused quickly.
std::string readText(const std::string& path, const LineLimits& most = {});

}  // namespace evenkeel
