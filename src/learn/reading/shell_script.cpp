#include "learn/reading/shell_script.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/domain/text.h"

namespace evenkeel {
namespace {

constexpr std::size_t kMostWords = 4096;
constexpr int kDeepestNesting = 8;
constexpr std::string_view kReservedWords = "if then else elif fi do done while until esac ! { }";

constexpr auto characterSet(std::string_view members) {
  std::array<bool, 256> set{};
  for (const char c : members) set[static_cast<unsigned char>(c)] = true;
  return set;
}

constexpr auto kEndsWord = characterSet(" \t\r\n;&|()<>");
constexpr auto kSpecial = characterSet(" \t\r\n;&|()<>\\'\"$`");

class ScriptSplitter {
 public:
  explicit ScriptSplitter(std::string_view script) : script_(script) {}

  std::vector<SimpleCommand> split() {
    readList(0, 0);
    return std::move(commands_);
  }

 private:
  /// What the next word is for.
  enum class Use { Argument, Output, Input, Delimiter };
  struct Pending {
    SimpleCommand command;
    std::string input;
    Use use = Use::Argument;
  };

  [[nodiscard]] bool more() const { return at_ < script_.size() && words_ < kMostWords; }
  bool skip(std::string_view text) {
    const bool there = script_.substr(at_).starts_with(text);
    if (there) at_ += text.size();
    return there;
  }
  [[nodiscard]] std::size_t lineEnd(std::size_t from) const {
    return std::min(script_.find('\n', from), script_.size());
  }

  /// Reads commands up to `closer`, or to the end if that is zero.
  void readList(char closer, int depth) {
    Pending pending;
    for (int open = 0; more();) {
      const char c = script_[at_];
      if (closer != 0 && c == closer && open == 0) {
        ++at_;
        break;
      }
      if (c == ' ' || c == '\t' || c == '\r') {
        ++at_;
      } else if (c == '#') {
        at_ = lineEnd(at_);
      } else if (c == '(' && skip("((")) {
        skipArithmetic();
      } else if (c == '<' || c == '>' || (c == '&' && script_.substr(at_).starts_with("&>"))) {
        readRedirection(pending, depth);
      } else if (kEndsWord[static_cast<unsigned char>(c)]) {
        // A bracket that closes nothing ends a pattern of `case`.
        if (c == ')' && open == 0) pending = {};
        open = std::max(0, open + static_cast<int>(c == '(') - static_cast<int>(c == ')'));
        finish(pending, depth);
        if (script_[at_++] == '\n') at_ = std::max(at_, afterDocuments_);
      } else if (c != '\\' || !(skip("\\\n") || skip("\\\r\n"))) {
        take(readWord(closer, depth), pending);
      }
    }
    finish(pending, depth);
  }

  void readRedirection(Pending& pending, int depth) {
    if (depth < kDeepestNesting && (skip("<(") || skip(">("))) {
      pending.use = Use::Argument;
      return readList(')', depth + 1);
    }
    if (skip("<<<")) return;
    if (skip("<<-") || skip("<<")) {
      pending.use = Use::Delimiter;
    } else if (skip("<")) {
      pending.use = skip("&") ? Use::Output : Use::Input;
    } else {
      at_ = std::min(script_.find_first_not_of("&>|", at_), script_.size());
      pending.use = Use::Output;
    }
  }

  std::string readWord(char closer, int depth) {
    std::string word;
    for (char quote = 0; at_ < script_.size();) {
      const std::size_t start = at_;
      while (at_ < script_.size() && !kSpecial[static_cast<unsigned char>(script_[at_])]) ++at_;
      word += script_.substr(start, at_ - start);
      if (at_ == script_.size()) break;
      const char c = script_[at_];
      if (quote == 0 && (kEndsWord[static_cast<unsigned char>(c)] || c == closer)) break;
      if (quote != '\'' && readEscape(word, depth)) continue;
      ++at_;
      if (quote == 0 && (c == '\'' || c == '"')) {
        quote = c;
      } else if (c == quote) {
        quote = 0;
      } else {
        word += c;
      }
    }
    return word;
  }

  /// A backslash or a substitution, whose result stands as "$".
  bool readEscape(std::string& word, int depth) {
    if (skip("\\\n")) return true;
    if (skip("\\")) {
      if (at_ < script_.size()) word += script_[at_++];
      return true;
    }
    if (skip("$((")) {
      word += '$';
      skipArithmetic();
      return true;
    }
    if (depth == kDeepestNesting || !(skip("$(") || skip("`"))) return false;
    readList(script_[at_ - 1] == '`' ? '`' : ')', depth + 1);
    word += '$';
    return true;
  }

  void skipArithmetic() {
    for (int open = 2; open > 0 && at_ < script_.size(); ++at_)
      open += static_cast<int>(script_[at_] == '(') - static_cast<int>(script_[at_] == ')');
  }

  void take(std::string word, Pending& pending) {
    ++words_;
    const Use use = std::exchange(pending.use, Use::Argument);
    if (use == Use::Input)
      pending.input = std::move(word);
    else if (use == Use::Delimiter)
      pending.input = documentUntil(word);
    else if (use == Use::Argument)
      addArgument(std::move(word), pending.command.words);
  }

  void addArgument(std::string word, std::vector<std::string>& words) const {
    const bool descriptor = word.size() == 1 && word[0] <= '9' && script_.substr(at_).starts_with('>');
    if (descriptor || (words.empty() && word.size() <= 5 && isListed(word, kReservedWords))) return;
    if (words.empty()) words.reserve(8);
    words.push_back(std::move(word));
  }

  /// A here-document starts on the next line, or after the one before it.
  std::string documentUntil(std::string_view delimiter) {
    const std::size_t start = std::min(std::max(lineEnd(at_) + 1, afterDocuments_), script_.size());
    std::size_t end = start;
    while (end < script_.size() && trimmed(script_.substr(end, lineEnd(end) - end)) != delimiter)
      end = std::min(lineEnd(end) + 1, script_.size());
    afterDocuments_ = lineEnd(end);
    return std::string(script_.substr(start, end - start));
  }

  void finish(Pending& pending, int depth) {
    if (!pending.input.empty()) {
      // As in "done < list".
      if (pending.command.words.empty()) pending.command.words.emplace_back(":");
      pending.command.words.push_back(std::move(pending.input));
    }
    pending.command.substituted = depth > 0;
    if (!pending.command.words.empty()) commands_.push_back(std::move(pending.command));
    pending = {};
  }

  std::string_view script_;
  std::size_t at_ = 0;
  std::size_t afterDocuments_ = 0;
  std::size_t words_ = 0;
  std::vector<SimpleCommand> commands_;
};

}  // namespace

std::vector<SimpleCommand> simpleCommandsOf(std::string_view script) {
  return ScriptSplitter(script).split();
}

}  // namespace evenkeel
