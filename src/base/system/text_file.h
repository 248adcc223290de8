#pragma once

#include <string>

#include "base/domain/limits.h"

namespace evenkeel {

struct LineLimits {
  std::size_t bytes = limits::kRowBytes;
  std::size_t lines = limits::kBatchBytes;
  bool endedByNul = false;
};

/// Sees a file's bytes as they arrive, and throws an Error as soon as they are past a limit.
class LineGuard {
 public:
  LineGuard(const std::string& path, const LineLimits& most);
  void see(std::string_view piece);

 private:
  std::string name_;
  LineLimits most_;
  std::size_t ends_ = 0;
  std::size_t returns_ = 0;
  std::size_t unended_ = 0;
};

/// For messages.
std::string nameOfInput(const std::string& path);

/// The bytes of a user's list or table; "-" is standard input. Throws an Error as soon as it is past a limit,
/// so that endless input is refused quickly.
std::string readText(const std::string& path, const LineLimits& most = {});

}  // namespace evenkeel
