#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/grammar/replacement_strings.h"

namespace evenkeel {

struct TemplateOptions {
  bool quoteWords = false;    ///< -q
  bool repeatsWords = false;  ///< -X: a word with {} is written once for each argument.
  Columns columns;
  bool path = false;  ///< Not a command: nothing is quoted, and no {} is implied.
  bool impliesArguments = true;
  bool argumentsAreCode = false;
};

/// A command with GNU parallel's replacement strings, and its rules for quoting.
class CommandTemplate {
 public:
  /// `strings` must outlive it.
  CommandTemplate(const std::vector<std::string>& words, ReplacementStrings& strings,
                  TemplateOptions options);

  /// What depends on the slot is left for withSlot(). Empty if a replacement string skips the job.
  [[nodiscard]] std::optional<std::string> expand(const JobValues& job) const;

  /// Whether any was typed, rather than implied.
  [[nodiscard]] bool hasReplacement() const { return hasReplacement_; }
  [[nodiscard]] const Replacement::Needs& needs() const { return needs_; }
  /// The largest N of any {N}.
  [[nodiscard]] std::size_t highestPosition() const;
  [[nodiscard]] bool namesAColumn() const { return namesAColumn_; }
  /// Each NAME in a {NAME} that looks like a column's, and is none.
  [[nodiscard]] const std::vector<std::string>& unknownNames() const { return unknownNames_; }

 private:
  struct Piece {
    std::string text;
    std::optional<Replacement> replacement;
  };
  /// What lies between white space.
  struct Word {
    std::vector<Piece> pieces;
    std::string spaceAfter;
    bool endsTypedWord = false;
  };
  class Writer;

  void parse(std::string_view text, ReplacementStrings& strings);
  void add(const Replacement& replacement);
  void noteUnknownName(std::string_view text);
  [[nodiscard]] std::optional<std::string> expandInSlot(const JobValues& job, int slot) const;

  TemplateOptions options_;
  int slots_;
  std::vector<Word> words_;
  Replacement::Needs needs_;
  std::vector<std::string> unknownNames_;
  bool quotesArguments_ = true;
  bool hasReplacement_ = false;
  bool namesAColumn_ = false;
};

}  // namespace evenkeel
