#include "base/domain/text.h"

#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <cstring>
#include <numeric>

namespace evenkeel {
namespace {

std::size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    std::size_t diagonal = row[0];
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (a[i - 1] == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

/// The length of the valid UTF-8 character at the start of `text`, or zero.
std::size_t characterLength(std::string_view text) {
  constexpr std::size_t kLongest = 4;
  text = text.substr(0, kLongest);
  const auto* end = text.begin();
  if (utf8::find_invalid(text.begin(), text.end()) != end) utf8::unchecked::next(end);
  return static_cast<std::size_t>(end - text.begin());
}

/// Units that pair with nothing are let through, so that one bad character does not lose the file.
std::string fromUtf16(std::string_view bytes, std::endian order) {
  std::u16string units(bytes.size() / 2, 0);
  std::memcpy(units.data(), bytes.data(), 2 * units.size());
  for (char16_t& unit : units) unit = order == std::endian::native ? unit : __builtin_bswap16(unit);
  // The library would read on for the second half of a pair.
  while (!units.empty() && (units.back() & 0xFC00) == 0xD800) units.pop_back();
  std::string text;
  utf8::unchecked::utf16to8(units.begin(), units.end(), std::back_inserter(text));
  return text;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n\f\v";
  const std::size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::string lowerCased(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string_view baseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t at = 0; (at = text.find(separator)) != std::string_view::npos;) {
    parts.emplace_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  parts.emplace_back(text);
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i) text.append(i == 0 ? "" : separator).append(parts[i]);
  return text;
}

bool isListed(std::string_view word, std::string_view list) {
  if (word.empty()) return false;
  for (std::size_t at = 0; (at = list.find(word, at)) != std::string_view::npos; ++at) {
    const std::size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

std::string withThousands(std::size_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, 1, ',');
  return digits;
}

std::string counted(std::size_t count, std::string_view noun) {
  const bool hissing = noun.ends_with("ch");
  return fmt::format("{} {}{}", withThousands(count), noun, count == 1 ? "" : hissing ? "es" : "s");
}

std::optional<std::string> nearestName(std::string_view name, const std::vector<std::string>& known) {
  const std::string typed = lowerCased(name.substr(0, 100));
  std::optional<std::string> nearest;
  std::size_t least = std::max<std::size_t>(2, typed.size() / 3) + 1;
  for (const std::string& candidate : known) {
    const std::size_t distance = editDistance(typed, lowerCased(candidate));
    if (distance < least && distance < candidate.size()) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string suggestion(std::string_view name, const std::vector<std::string>& known) {
  if (const auto nearest = nearestName(name, known)) return fmt::format("; did you mean '{}'?", *nearest);
  if (known.empty()) return "";
  return "; choose from " + printable(join(known, ", "), 300);
}

std::string printable(std::string_view text, std::size_t maxLength) {
  std::string safe;
  for (std::size_t shown = 0; !text.empty(); ++shown) {
    if (shown == maxLength) return safe + "...";
    const std::size_t length = characterLength(text);
    const auto first = static_cast<unsigned char>(text[0]);
    const bool upperControl = length == 2 && first == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0;
    if (length > 0 && first >= 0x20 && first != 0x7F && !upperControl) {
      safe += text.substr(0, length);
      text.remove_prefix(length);
      continue;
    }
    safe += first == '\n' ? "\\n" : first == '\t' ? "\\t" : fmt::format("\\x{:02x}", first);
    text.remove_prefix(1);
  }
  return safe;
}

bool isUtf8(std::string_view text) { return utf8::is_valid(text.begin(), text.end()); }

std::string withoutByteOrderMark(std::string bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  const bool bigEndian = bytes.starts_with("\xFE\xFF");
  // Without the NUL that any line end has in UTF-16, these two bytes are just part of a name.
  if ((bigEndian || bytes.starts_with("\xFF\xFE")) && bytes.find('\0') != std::string::npos) {
    return fromUtf16(std::string_view(bytes).substr(2), bigEndian ? std::endian::big : std::endian::little);
  }
  return bytes;
}

}  // namespace evenkeel
