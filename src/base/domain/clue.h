#pragma once

#include <cstdint>
#include <optional>

#include "base/domain/hash.h"

namespace evenkeel {

/// Something outside a command's text that may decide its work. Text can be secret, so names and text
/// are only hashes.
struct Clue {
  /// The numbers are stored.
  enum class Sort : std::uint8_t {
    Script = 0,    ///< The name is the file's place, and the value its content.
    Config = 1,    ///< A file whose settings were read. The name is its path as the command spells it.
    Setting = 2,   ///< From such a file, or a variable that the command or its script mentions.
    Variable = 3,  ///< Any other numeric variable.
  };

  Sort sort = Sort::Setting;
  Key name = 0;
  Key value = 0;
  std::optional<double> number;

  bool operator==(const Clue&) const = default;
};

/// Short, so that countless texts share it, and a long secret cannot be worked out from it.
constexpr Key clueKey(std::string_view text) { return mix(keyOf(text), 0) >> 36; }

}  // namespace evenkeel
