#pragma once

#include <map>
#include <memory>
#include <optional>

#include "base/pattern/pattern.h"
#include "client/grammar/replacement.h"

namespace evenkeel {

class Perl;

struct StringOptions {
  std::map<std::string, std::string> renamed;  ///< -I and its relatives, by the usual string.
  std::string parentheses = "{==}";
  bool plus = false;
  std::vector<std::string> definitions;  ///< --rpl
  int slots = 1;                         ///< The highest {%}.
};

/// The names that a header gives to the positions.
struct Columns {
  std::vector<std::string> names;
  bool anyCase = false;
  bool unread = false;  ///< Then an expression may start with one, and cannot be compiled yet.
};

/// One way to write a replacement string.
struct Spelling {
  std::string text;
  /// If it is set, it matches in place of `text`, and its groups go to `make`.
  std::optional<std::string> expression;
  std::function<Replacement(const std::vector<std::string_view>& captures)> make;
};

/// The replacement strings that a command line can use.
class ReplacementStrings {
 public:
  explicit ReplacementStrings(StringOptions options = {});
  ReplacementStrings(const ReplacementStrings&) = delete;
  ReplacementStrings& operator=(const ReplacementStrings&) = delete;
  ~ReplacementStrings();

  struct Match {
    Replacement replacement;
    std::size_t length = 0;
    bool named = false;  ///< By a column's name.
  };
  /// The one with which `text` starts. It must not outlive this.
  std::optional<Match> at(std::string_view text, const Columns& columns);
  /// Makes one word of an expression that the shell has split at its spaces.
  [[nodiscard]] std::vector<std::string> withWholeExpressions(const std::vector<std::string>& words) const;
  [[nodiscard]] int slots() const { return slots_; }

  /// As {}, whatever that is called.
  static Replacement wholeArgument();

 private:
  struct Entry {
    Spelling spelling;
    std::optional<Pattern> whole;
    std::optional<Pattern> afterBrace;
  };

  void add(Spelling spelling);
  void define(const std::string& definition);
  static Replacement::Needs needsOf(std::string_view code);
  Replacement ofPerl(std::string_view code, const std::vector<std::string_view>& captures);
  std::optional<Match> expressionAt(std::string_view text, const Columns& columns);
  /// With `afterBrace`, the text follows a brace and a position.
  [[nodiscard]] std::optional<Match> spelledAt(std::string_view text, bool afterBrace, bool literal) const;

  std::vector<Entry> entries_;
  std::string opening_;
  std::string closing_;
  int slots_;
  std::unique_ptr<Perl> perl_;
};

}  // namespace evenkeel
