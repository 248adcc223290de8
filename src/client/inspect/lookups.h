#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/domain/units.h"

namespace evenkeel {

/// One question to the file system, and its answer.
struct Lookup {
  enum class Sort {
    Input,   ///< A file, a folder, or a pattern of files.
    Config,  ///< The same, and the content of a small file.
    Script,  ///< The first of the paths that is a file: where it really is, and its start and end.
  };

  Sort sort = Sort::Input;
  std::vector<std::string> paths;

  std::optional<Bytes> size;
  std::optional<std::string> content;
  std::string realPath;
  bool cutShort = false;  ///< There was no time to measure the folder, or to read the file.
};

struct LookupLimits {
  using Time = std::chrono::steady_clock::time_point;

  Time lastRead;  ///< After this, only the sizes of files are looked up.
  Time last;
  std::size_t stepsPerFolder = 0;
};

/// Returns the first of the lookups with their answers: those that were made in time. It returns then even
/// if the file system hangs. Relative paths start at `folder`.
std::vector<Lookup> lookUp(const std::string& folder, std::vector<Lookup> lookups,
                           const LookupLimits& limits);

}  // namespace evenkeel
