#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace evenkeel {

std::string_view trimmed(std::string_view text);
std::string lowerCased(std::string_view text);
std::string_view baseName(std::string_view path);
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// Whether `word` is one of the space-separated words in `list`.
bool isListed(std::string_view word, std::string_view list);
/// "1 job" or "2,000 jobs".
std::string counted(std::size_t count, std::string_view noun);
std::string withThousands(std::size_t count);

std::optional<std::string> nearestName(std::string_view name, const std::vector<std::string>& known);
/// "; did you mean 'x'?" for a near miss, or else the list of known names.
std::string suggestion(std::string_view name, const std::vector<std::string>& known);

/// One safe line for a terminal: control characters and invalid UTF-8 become escapes.
std::string printable(std::string_view text, std::size_t maxLength = std::string_view::npos);
bool isUtf8(std::string_view text);
/// A text file's content without its byte-order mark, and as UTF-8 if the mark says UTF-16.
std::string withoutByteOrderMark(std::string bytes);

}  // namespace evenkeel
