#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace evenkeel {

/// Whether it stays inside the folder that it is relative to: it is not absolute, and has no empty, "." or
/// ".." part.
bool isInnerPath(std::string_view path);

inline bool isAtOrBelow(std::string_view path, std::string_view top) {
  return path.starts_with(top) && (path.size() == top.size() || path[top.size()] == '/');
}

/// Of a full path, without the root.
std::vector<std::string> foldersAbove(const std::string& path);

}  // namespace evenkeel
