#pragma once

#include <string_view>

namespace evenkeel {

/// Whether it stays inside the folder that it is relative to: it is not absolute, and has no empty, "." or
/// ".." part.
bool isInnerPath(std::string_view path);

inline bool isAtOrBelow(std::string_view path, std::string_view top) {
  return path.starts_with(top) && (path.size() == top.size() || path[top.size()] == '/');
}

}  // namespace evenkeel
