#include "base/domain/paths.h"

#include <algorithm>

#include "base/domain/text.h"

namespace evenkeel {

bool isInnerPath(std::string_view path) {
  const std::vector<std::string> parts = split(path, '/');
  return path.find('\0') == std::string_view::npos &&
         std::none_of(parts.begin(), parts.end(),
                      [](const std::string& part) { return part.empty() || part == "." || part == ".."; });
}

}  // namespace evenkeel
