#include "base/domain/links.h"

#include <algorithm>
#include <filesystem>

namespace evenkeel {

void dropRepeats(std::vector<Edge>& edges) {
  std::sort(edges.begin(), edges.end());
  edges.erase(std::unique(edges.begin(), edges.end(),
                          [](const Edge& a, const Edge& b) { return a.earlier == b.earlier; }),
              edges.end());
}

std::string fullPath(const std::string& folder, const std::string& path) {
  std::string full = (std::filesystem::path(folder) / path).lexically_normal();
  if (full.size() > 1 && full.back() == '/') full.pop_back();
  return full;
}

}  // namespace evenkeel
