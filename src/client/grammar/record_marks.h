#pragma once

#include <optional>
#include <string>

#include "base/pattern/pattern.h"

namespace evenkeel {

/// --recstart and --recend: a boundary lies where the end of one record meets the start of the next.
class RecordMarks {
 public:
  RecordMarks(std::string start, std::string end, bool expressions);

  /// The first boundary past `from` whose marks lie wholly at or after it.
  [[nodiscard]] std::optional<std::size_t> next(std::string_view text, std::size_t from) const;
  [[nodiscard]] std::optional<std::size_t> last(std::string_view text) const;
  /// Whether a boundary can be told at the very start, which takes no end mark.
  [[nodiscard]] bool startsAt(std::string_view text) const;
  /// For whole records.
  [[nodiscard]] std::string withoutMarks(std::string_view text) const;

 private:
  std::string start_;
  std::string end_;
  std::optional<Pattern> boundary_;  ///< Only for expressions.
  std::optional<Pattern> anyMark_;
};

/// --header under --pipe.
class HeaderRule {
 public:
  explicit HeaderRule(const std::string& rule);

  /// Its length, unless it takes more text to tell. `enough` if a regular expression need see no more, and
  /// `all` if there is no more.
  [[nodiscard]] std::optional<std::size_t> lengthIn(std::string_view text, bool enough, bool all) const;

 private:
  int lines_ = 0;
  std::optional<Pattern> pattern_;
};

}  // namespace evenkeel
