#include "base/domain/shell_words.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/domain/error.h"
#include "base/domain/text.h"

namespace evenkeel {
namespace {

bool needsNoQuotes(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return (byte < 0x80 && std::isalnum(byte) != 0) || c == '-' || c == '_' || c == '.' || c == '+' || c == '/';
}

bool endsWord(char c) {
  switch (c) {
    case ' ':
    case '\t':
    case '\n':
    case ';':
    case '&':
    case '|':
    case '(':
    case ')':
    case '<':
    case '>': return true;
    default: return false;
  }
}

bool isBlank(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }

/// `quote` is left set if one is not closed.
template <bool (*Ends)(char) = endsWord>
std::string takeWord(std::string_view command, std::size_t& at, char& quote) {
  std::string word;
  for (; at < command.size() && (quote != 0 || !Ends(command[at])); ++at) {
    const char c = command[at];
    if (c == '\\' && quote != '\'' && at + 1 < command.size()) {
      word += command[++at];
    } else if (quote == 0 && (c == '\'' || c == '"')) {
      quote = c;
    } else if (quote != 0 && c == quote) {
      quote = 0;
    } else {
      word += c;
    }
  }
  return word;
}

std::string takeWord(std::string_view command, std::size_t& at) {
  char quote = 0;
  return takeWord(command, at, quote);
}

}  // namespace

std::string shellQuoted(std::string_view text) {
  if (text.empty()) return "''";
  if (std::all_of(text.begin(), text.end(), needsNoQuotes)) return std::string(text);
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? R"('"'"')" : std::string_view(&c, 1);
  quoted += '\'';
  if (text.front() == '\'') quoted.erase(0, 2);
  if (text.back() == '\'') quoted.resize(quoted.size() - 2);
  return quoted;
}

std::vector<std::string> commandWords(std::string_view command, std::size_t limit) {
  std::vector<std::string> words;
  words.reserve(8);
  bool redirected = false;
  for (std::size_t at = 0; at < command.size() && words.size() < limit;) {
    if (endsWord(command[at])) {
      if (command[at++] == '>') redirected = true;
      continue;
    }
    std::string word = takeWord(command, at);
    const bool descriptor = word.size() == 1 && at < command.size() && command[at] == '>';
    if (!redirected && !descriptor) words.push_back(std::move(word));
    redirected = false;
  }
  return words;
}

std::vector<std::string> listWords(std::string_view list) {
  std::vector<std::string> words;
  char quote = 0;
  for (std::size_t at = 0; at < list.size(); ++at) {
    if (!isBlank(list[at])) words.push_back(takeWord<isBlank>(list, at, quote));
  }
  if (quote != 0)
    throw Error(fmt::format("a {} is not closed; as in a shell, write it \\{} if it is part of a name", quote,
                            quote));
  return words;
}

std::optional<std::string> soleProgram(std::string_view command) {
  std::optional<std::string> program;
  bool redirected = false;
  for (std::size_t at = 0; at < command.size();) {
    if (endsWord(command[at])) {
      const char mark = command[at++];
      const bool joinsStreams = mark == '&' && (redirected || command.substr(at).starts_with('>'));
      if (mark == '<' || mark == '>') {
        redirected = true;
      } else if (mark != ' ' && mark != '\t' && !joinsStreams) {
        return std::nullopt;
      }
      continue;
    }
    std::string word = takeWord(command, at);
    const bool assignment = word.find('=') < word.find('/');
    if (!std::exchange(redirected, false) && !program && !assignment && word != "exec")
      program = std::move(word);
  }
  return program;
}

std::string_view valueOfWord(std::string_view word) { return word.substr(word.find('=') + 1); }

std::string commandOfWords(std::vector<std::string> words,
                           const std::function<bool(const std::string&)>& isPlain) {
  for (std::size_t at = words.size() - 1; at > 0; --at) {
    std::string& word = words[at];
    const std::string& before = words[at - 1];
    if (!isListed(word, "| > >> < && || ; 2>&1")) {
      if (!isPlain || !isPlain(word)) word = shellQuoted(word);
    } else if (word.size() == 1 && before.size() > 1 && before[0] == '-' &&
               before.find_first_of("={") == std::string::npos) {
      throw Error(fmt::format(
          "'{}' may be the value of {} or the shell's operator; give the whole command as one quoted word",
          word, printable(before, 40)));
    }
  }
  return join(words, " ");
}

}  // namespace evenkeel
