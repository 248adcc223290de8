#include "base/pattern/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

#include <algorithm>
#include <array>

#include "base/domain/error.h"

namespace evenkeel {
namespace {

PCRE2_SPTR bytesOf(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

[[noreturn]] void fail(int code) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(code, text.data(), text.size());
  throw Error(reinterpret_cast<const char*>(text.data()));
}

}  // namespace

Pattern::Pattern(std::string_view expression) {
  // Perl has no \uXXXX, which JavaScript has and scripts may use.
  const std::uint32_t options = expression.find("\\u") == std::string_view::npos ? 0 : PCRE2_ALT_BSUX;
  int failure = 0;
  PCRE2_SIZE where = 0;
  code_.reset(pcre2_compile(bytesOf(expression), expression.size(), options, &failure, &where, nullptr),
              pcre2_code_free);
  if (!code_) fail(failure);
}

std::vector<std::string_view> Pattern::find(std::string_view text, std::size_t from, bool mustAdvance) const {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create_from_pattern(code_.get(), nullptr), pcre2_match_data_free);
  const int count = pcre2_match(code_.get(), bytesOf(text), text.size(), from,
                                mustAdvance ? PCRE2_NOTEMPTY_ATSTART : 0, match.get(), nullptr);
  if (count < 0 && count != PCRE2_ERROR_NOMATCH) fail(count);
  std::vector<std::string_view> groups;
  const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(match.get());
  const int all = count > 0 ? static_cast<int>(pcre2_get_ovector_count(match.get())) : 0;
  for (int group = 0; group < all; ++group, ends += 2)
    groups.push_back(group >= count || ends[0] == PCRE2_UNSET ? std::string_view()
                                                              : text.substr(ends[0], ends[1] - ends[0]));
  return groups;
}

std::vector<std::string_view> Pattern::split(std::string_view text) const {
  std::vector<std::string_view> parts;
  std::size_t from = 0;
  for (auto match = find(text); !match.empty(); match = find(text, from, match[0].empty())) {
    const auto start = static_cast<std::size_t>(match[0].data() - text.data());
    parts.push_back(text.substr(from, std::max(start, from) - from));
    parts.insert(parts.end(), match.begin() + 1, match.end());
    from = start + match[0].size();
  }
  parts.push_back(text.substr(from));
  return parts;
}

std::string Pattern::replace(std::string_view text, std::size_t most,
                             const std::function<std::string(std::string_view)>& change) const {
  std::string changed;
  std::size_t from = 0;
  for (auto match = find(text); !match.empty() && most-- > 0; match = find(text, from, match[0].empty())) {
    const auto start = static_cast<std::size_t>(match[0].data() - text.data());
    changed.append(text.substr(from, std::max(start, from) - from)).append(change(match[0]));
    from = start + match[0].size();
  }
  return changed.append(text.substr(from));
}

std::string Pattern::literal(std::string_view text) {
  std::string expression;
  for (const char c : text) expression += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  return expression;
}

}  // namespace evenkeel
