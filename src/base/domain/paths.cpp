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

std::vector<std::string> foldersAbove(const std::string& path) {
  std::vector<std::string> folders;
  for (std::size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string::npos;)
    folders.push_back(path.substr(0, slash));
  return folders;
}

}  // namespace evenkeel
