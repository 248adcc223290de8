#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

/// An environment here is NAME=VALUE entries, each ended by a NUL.
namespace evenkeel {

/// A variable without a value is removed.
using VariableChanges = std::map<std::string, std::optional<std::string>, std::less<>>;

std::string withChanges(std::string_view environment, const VariableChanges& changes);
std::optional<std::string_view> valueIn(std::string_view environment, std::string_view name);

}  // namespace evenkeel
