#include "learn/reading/amounts.h"

#include <algorithm>
#include <string>

#include "base/domain/quantities.h"
#include "base/domain/text.h"

namespace evenkeel {

std::optional<double> amountIn(std::string_view word) {
  if (word.empty() || word[0] > '9' || word[0] < '-') return std::nullopt;
  if (const auto plain = toNumber(word)) return plain;
  const std::size_t end = std::min(word.find_first_not_of("0123456789."), word.size());
  const auto count = toNumber(word.substr(0, end));
  if (!count || end == word.size()) return std::nullopt;
  const std::string unit = lowerCased(word.substr(end));
  if (unit[0] == 'x') {
    const auto factor = toNumber(std::string_view(unit).substr(1));
    return factor ? std::optional(*count * *factor) : std::nullopt;
  }
  if (isListed(unit, "s b")) return count;
  if (isListed(unit, "k kb kib")) return *count * 1e3;
  // A small m may as well be minutes.
  if (isListed(unit, "mb mib") || word.substr(end) == "M") return *count * 1e6;
  if (isListed(unit, "g gb gib")) return *count * 1e9;
  return std::nullopt;
}

}  // namespace evenkeel
