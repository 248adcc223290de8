#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace evenkeel {

struct ConfigSetting {
  std::string name;  ///< Such as "optimizer.epochs". A list's name stands for its length.
  std::string value;
  int depth = 0;
};

/// Whether its ending is that of a YAML, JSON, TOML or INI file.
bool looksLikeConfig(std::string_view path);

/// The first few thousand settings of such a file; nothing if it does not parse.
std::optional<std::vector<ConfigSetting>> settingsIn(std::string_view path, std::string content);

}  // namespace evenkeel
