#include "client/grammar/escapes.h"

#include "base/pattern/pattern.h"

namespace evenkeel {

std::string unescaped(std::string_view text, bool all) {
  const Pattern escape(all ? R"(\\(?:[0-7]{1,3}|x[[:xdigit:]]{1,2}|[nrtabefv\\]))"
                           : R"(\\(?:[0-7]{3}|[nrt]))");
  return escape.replace(text, text.size(), [](std::string_view found) {
    constexpr std::string_view kLetters = "nrtabefv\\";
    if (const std::size_t at = kLetters.find(found[1]); at != std::string_view::npos)
      return std::string(1, "\n\r\t\a\b\x1b\f\v\\"[at]);
    const bool hex = found[1] == 'x';
    return std::string(
        1, static_cast<char>(std::stoi(std::string(found.substr(hex ? 2 : 1)), nullptr, hex ? 16 : 8)));
  });
}

}  // namespace evenkeel
