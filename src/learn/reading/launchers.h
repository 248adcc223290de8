#pragma once

#include <string_view>

namespace evenkeel {

/// How a program that only runs another one is called. The lists are words with spaces between.
struct Launcher {
  enum class Sort { Wrapper, Interpreter, Shell, Container };

  std::string_view names;
  Sort sort = Sort::Wrapper;
  std::string_view verbs;    ///< If there are any, it launches only when one of them comes first.
  std::string_view valued;   ///< The options that take the next word. Empty for all but `flags`.
  std::string_view flags;    ///< Options that don't.
  std::string_view running;  ///< The options after which code follows.

  [[nodiscard]] bool takesValue(std::string_view option) const;
};

/// Null if the word names none. A folder before the name and a version after it are ignored.
const Launcher* launcherNamed(std::string_view word);

}  // namespace evenkeel
