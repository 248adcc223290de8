#pragma once

#include <string>
#include <vector>

#include "learn/reading/invocations.h"

namespace evenkeel {

/// A word, or a part of one, that may name a file or folder that the command reads.
struct NamedPath {
  std::size_t invocation = 0;
  std::size_t word = 0;
  std::string path;  ///< As InputFile::path has it.
};

/// In the order of the text. What is named as an output, and the command's own folder, are left out.
std::vector<NamedPath> namedPaths(const std::vector<Invocation>& invocations);

bool isPattern(std::string_view path);

}  // namespace evenkeel
