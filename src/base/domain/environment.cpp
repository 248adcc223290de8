#include "base/domain/environment.h"

#include <algorithm>

namespace evenkeel {

std::string withChanges(std::string_view environment, const VariableChanges& changes) {
  std::string result;
  result.reserve(environment.size() + 256);
  while (!environment.empty()) {
    const std::string_view entry = environment.substr(0, environment.find('\0'));
    if (!changes.contains(entry.substr(0, entry.find('=')))) result.append(entry) += '\0';
    environment.remove_prefix(std::min(entry.size() + 1, environment.size()));
  }
  for (const auto& [name, value] : changes) {
    if (value) result.append(name).append("=").append(*value) += '\0';
  }
  return result;
}

std::optional<std::string_view> valueIn(std::string_view environment, std::string_view name) {
  for (std::size_t at = 0; at < environment.size();) {
    const std::string_view entry = environment.substr(at, environment.find('\0', at) - at);
    if (entry.starts_with(name) && entry.substr(name.size()).starts_with('='))
      return entry.substr(name.size() + 1);
    at += entry.size() + 1;
  }
  return std::nullopt;
}

}  // namespace evenkeel
