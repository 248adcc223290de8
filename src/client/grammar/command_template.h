#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace evenkeel {

struct TemplateOptions {
  bool quoteWords = false;         ///< -q
  bool repeatsWords = false;       ///< -N: a word with {} is written once for each argument.
  std::vector<std::string> names;  ///< From --header.
  bool path = false;               ///< Not a command: nothing is quoted, and no {} is implied.
};

/// A command with GNU parallel's replacement strings, and its rules for quoting.
class CommandTemplate {
 public:
  CommandTemplate(const std::vector<std::string>& words, TemplateOptions options);

  /// {%} becomes kSlotMarker.
  [[nodiscard]] std::string expand(const std::vector<std::string>& arguments, std::uint32_t sequence) const;

  /// Whether any was typed, rather than implied.
  [[nodiscard]] bool hasReplacement() const { return hasReplacement_; }
  /// The largest N of any {N}.
  [[nodiscard]] std::size_t highestPosition() const;

 private:
  enum class Edit { None, NoExtension, Base, Folder, BaseNoExtension };
  struct Piece {
    enum class Sort { Text, Arguments, Position, Sequence, Slot } sort = Sort::Text;
    std::string text;
    int position = 0;
    Edit edit = Edit::None;
  };
  struct Word {
    std::vector<Piece> pieces;
    std::string spaceAfter;
  };

  [[nodiscard]] std::optional<Piece> replacement(std::string_view inside) const;
  void parse(std::string_view text);
  [[nodiscard]] std::string valueOf(const Piece& piece, const std::string& argument) const;
  /// `only` is the argument that {} stands for, or null for all of them.
  void expandWord(const Word& word, const std::vector<std::string>& arguments, const std::string* only,
                  std::uint32_t sequence, std::string& command) const;

  TemplateOptions options_;
  std::vector<Word> words_;
  bool quotesArguments_ = true;
  bool hasReplacement_ = false;
};

}  // namespace evenkeel
