#include "client/inspect/config_files.h"

#include <fmt/core.h>
#include <ini.h>
#include <toml++/toml.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/domain/text.h"
#include "learn/reading/invocations.h"

namespace evenkeel {
namespace {

// YAML's aliases can make a small file endless.
constexpr std::size_t kMostNodes = 4096;
constexpr int kDeepest = 8;
constexpr std::size_t kLongestText = 256;
constexpr std::size_t kItemsRead = 4;

/// Where a node stands in its file.
struct Position {
  std::string name;
  int depth = 0;

  [[nodiscard]] Position below(std::string_view key) const {
    key = key.substr(0, kLongestText);
    return {name.empty() ? std::string(key) : name + '.' + std::string(key), depth + 1};
  }
};

class Flattener {
 public:
  void add(const YAML::Node& node, const Position& at) {
    if (!enter(at)) return;
    if (node.IsScalar()) addValue(at, node.Scalar());
    if (node.IsSequence()) addList(node, at);
    if (!node.IsMap()) return;
    for (const auto& entry : node) {
      if (nodes_ > kMostNodes) return;
      add(entry.second,
          entry.first.Scalar() == "<<" ? Position{at.name, at.depth + 1} : at.below(entry.first.Scalar()));
    }
  }

  void add(const nlohmann::json& node, const Position& at) {
    if (!enter(at)) return;
    if (node.is_array()) return addList(node, at);
    if (!node.is_object()) return addValue(at, node.is_string() ? node.get<std::string>() : node.dump());
    for (const auto& [key, value] : node.items()) add(value, at.below(key));
  }

  void add(const toml::node& node, const Position& at) {
    if (!enter(at)) return;
    if (const auto* list = node.as_array()) return addList(*list, at);
    if (const auto* table = node.as_table()) {
      for (const auto& [key, value] : *table) add(value, at.below(key.str()));
    } else if (node.is_number()) {
      addValue(at, fmt::format("{}", node.value_or(0.0)));
    } else {
      addValue(at,
               node.is_boolean() ? fmt::format("{}", node.value_or(false)) : node.value_or(std::string()));
    }
  }

  bool addIni(std::string_view content) {
    // The library takes every indented line for a continuation, and has a limit on a line's length.
    constexpr std::size_t kLongestLine = INI_MAX_LINE - 4;
    std::string lines;
    for (const std::string& line : split(content, '\n')) {
      const bool continuation =
          line.find_first_not_of(" \t") > 0 && line.find_first_of("=:[") == std::string::npos;
      if (!continuation) (lines += trimmed(line).substr(0, kLongestLine)) += '\n';
    }
    const auto take = [](void* self, const char* section, const char* name, const char* value) {
      std::string_view text = value;
      text = trimmed(text.substr(0, text.find(" #")));
      if (text.size() > 1 && text.front() == text.back() && (text[0] == '"' || text[0] == '\''))
        text = text.substr(1, text.size() - 2);
      static_cast<Flattener*>(self)->addValue(Position{section}.below(lowerCased(name)), text);
      return 1;
    };
    return ::ini_parse_string(lines.c_str(), take, this) == 0;
  }

  std::vector<ConfigSetting> settings;

 private:
  bool enter(const Position& at) { return ++nodes_ <= kMostNodes && at.depth <= kDeepest; }

  void addValue(const Position& at, std::string_view value) {
    if (!at.name.empty()) settings.push_back({at.name, std::string(value.substr(0, kLongestText)), at.depth});
  }

  template <class List>
  void addList(const List& list, const Position& at) {
    addValue({at.name + "[]", at.depth}, std::to_string(list.size()));
    if (list.size() > kItemsRead) return;
    for (std::size_t item = 0; item < list.size(); ++item) add(list[item], at.below(std::to_string(item)));
  }

  std::size_t nodes_ = 0;
};

}  // namespace

bool looksLikeConfig(std::string_view path) {
  return isListed(lowerCased(endingOf(path)), ".yaml .yml .json .toml .ini .cfg .conf");
}

std::optional<std::vector<ConfigSetting>> settingsIn(std::string_view path, std::string content) {
  const std::string ending = lowerCased(endingOf(path));
  content = withoutByteOrderMark(std::move(content));
  if (content.find('\0') != std::string::npos) return std::nullopt;
  Flattener flattener;
  try {
    if (ending == ".yaml" || ending == ".yml") {
      flattener.add(YAML::Load(content), {});
    } else if (ending == ".json") {
      flattener.add(nlohmann::json::parse(content, nullptr, true, true), {});
    } else if (ending == ".toml") {
      flattener.add(toml::parse(content), {});
    } else if (!flattener.addIni(content)) {
      return std::nullopt;
    }
  } catch (const std::exception&) {
    return std::nullopt;
  }
  return flattener.settings.empty() ? std::nullopt : std::optional(std::move(flattener.settings));
}

}  // namespace evenkeel
