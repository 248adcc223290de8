#include "client/grammar/replacement_strings.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/domain/error.h"
#include "base/domain/text.h"
#include "client/grammar/built_in_strings.h"
#include "client/grammar/perl.h"

namespace evenkeel {
namespace {

struct Position {
  int number = 0;
  std::size_t length = 0;
  bool named = false;
};

/// The ways to read the start of `text` as a column's name or number, with any spaces after it.
std::vector<Position> positionsAt(std::string_view text, const Columns& columns) {
  std::vector<Position> found;
  for (int number = 1; const std::string& name : columns.names) {
    const std::string_view start = text.substr(0, name.size());
    if (!name.empty() && (columns.anyCase ? lowerCased(start) == lowerCased(name) : start == name))
      found.push_back({number, name.size(), true});
    ++number;
  }
  std::stable_sort(found.begin(), found.end(),
                   [](const Position& a, const Position& b) { return a.length > b.length; });
  int number = 0;
  if (const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
      parsed.ec == std::errc{}) {
    const auto digits = static_cast<std::size_t>(parsed.ptr - text.data());
    found.push_back({number, std::min(text.find_first_not_of(" \t", digits), text.size())});
  }
  return found;
}

/// In a tag of --rpl, what is in parentheses is a regular expression and the rest is text.
std::optional<std::string> expressionOfTag(std::string_view tag) {
  if (tag.find('(') == std::string_view::npos || tag.find(')') == std::string_view::npos) return std::nullopt;
  std::string expression;
  for (int depth = 0; const char c : tag) {
    depth += c == '(' ? 1 : 0;
    expression += depth > 0 ? std::string(1, c) : Pattern::literal({&c, 1});
    depth -= c == ')' && depth > 0 ? 1 : 0;
  }
  return expression;
}

}  // namespace

ReplacementStrings::ReplacementStrings(StringOptions options)
    : opening_(options.parentheses.substr(0, options.parentheses.size() / 2)),
      closing_(options.parentheses.substr(opening_.size())),
      slots_(options.slots) {
  if (opening_.empty())
    throw Error("--parens needs an opening and a closing of the same length, such as ,,,,");
  // The first that matches counts, and a later definition replaces an earlier one.
  std::reverse(options.definitions.begin(), options.definitions.end());
  for (const std::string& definition : options.definitions) define(definition);
  for (Spelling& spelling : usualStrings()) {
    if (const auto other = options.renamed.find(spelling.text); other != options.renamed.end())
      spelling.text = other->second;
    add(std::move(spelling));
  }
  for (Spelling& spelling : options.plus ? plusStrings(slots_) : std::vector<Spelling>{})
    add(std::move(spelling));
  std::stable_sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
    const auto length = [](const Entry& entry) { return entry.whole ? 0 : entry.spelling.text.size(); };
    return length(a) > length(b);
  });
}

ReplacementStrings::~ReplacementStrings() = default;

void ReplacementStrings::add(Spelling spelling) {
  if (spelling.text.empty()) throw Error("a replacement string cannot be empty");
  Entry entry{std::move(spelling)};
  if (const auto& expression = entry.spelling.expression) {
    const std::string brace = Pattern::literal("{");
    entry.whole.emplace("^" + *expression);
    if (expression->starts_with(brace)) entry.afterBrace.emplace("^" + expression->substr(brace.size()));
  }
  entries_.push_back(std::move(entry));
}

void ReplacementStrings::define(const std::string& definition) {
  const std::size_t end = std::min(definition.find_first_of(" \t\n"), definition.size());
  const std::string tag = definition.substr(0, end);
  std::string code(trimmed(definition.substr(end)));
  const bool once = code.starts_with("1 ");
  try {
    add({tag, expressionOfTag(tag), [this, once, code = code.substr(once ? 2 : 0)](const auto& captures) {
           Replacement replacement = ofPerl(code, captures);
           replacement.scope = once ? Replacement::Scope::Job : replacement.scope;
           return replacement;
         }});
  } catch (const Error& failure) {
    throw Error(fmt::format("--rpl '{}': {}", printable(tag, 60), failure.what()));
  }
}

Replacement::Needs ReplacementStrings::needsOf(std::string_view code) {
  const auto calls = [&](const char* name) { return code.find(name) != std::string_view::npos; };
  return {calls("seq"), calls("slot"), calls("total_jobs")};
}

Replacement ReplacementStrings::ofPerl(std::string_view code, const std::vector<std::string_view>& captures) {
  if (!perl_) perl_ = std::make_unique<Perl>();

  return {[perl = perl_.get(), number = perl_->compile(code, captures)](const Subject& subject) {
            return perl->evaluate(number, subject);
          },
          Replacement::Scope::Computed, needsOf(code)};
}

Replacement ReplacementStrings::wholeArgument() { return usualStrings()[0].make({}); }

std::optional<ReplacementStrings::Match> ReplacementStrings::expressionAt(std::string_view text,
                                                                          const Columns& columns) {
  const std::size_t end =
      text.starts_with(opening_) ? text.find(closing_, opening_.size()) : std::string::npos;
  if (end == std::string::npos) return std::nullopt;
  std::string_view code = text.substr(opening_.size(), end - opening_.size());
  if (columns.unread)
    return Match{{wholeArgument().valueOf, Replacement::Scope::Computed, needsOf(code)},
                 end + closing_.size()};
  Position position;
  for (const Position& possible : positionsAt(code, columns)) {
    if (possible.named && code.substr(possible.length).find_first_not_of(" \t") == 0) continue;
    position = possible;
    break;
  }
  Match match{ofPerl(code.substr(position.length), {}), end + closing_.size(), position.named};
  match.replacement.position = position.number;
  return match;
}

std::optional<ReplacementStrings::Match> ReplacementStrings::spelledAt(std::string_view text, bool afterBrace,
                                                                       bool literal) const {
  for (const Entry& entry : entries_) {
    const std::string_view spelt = std::string_view(entry.spelling.text).substr(afterBrace ? 1 : 0);
    if (entry.whole.has_value() == literal ||
        (afterBrace && literal && (entry.spelling.text[0] != '{' || spelt.empty())))
      continue;
    if (literal && text.starts_with(spelt)) return Match{entry.spelling.make({}), spelt.size()};
    const std::optional<Pattern>& pattern = afterBrace ? entry.afterBrace : entry.whole;
    if (const auto groups = pattern ? pattern->find(text) : std::vector<std::string_view>{};
        !groups.empty() && !groups[0].empty())
      return Match{entry.spelling.make({groups.begin() + 1, groups.end()}), groups[0].size()};
  }
  return std::nullopt;
}

std::optional<ReplacementStrings::Match> ReplacementStrings::at(std::string_view text,
                                                                const Columns& columns) {
  if (auto match = expressionAt(text, columns)) return match;
  for (const bool literal : {true, false}) {
    if (auto match = spelledAt(text, false, literal)) return match;
    for (const Position& position :
         text[0] == '{' ? positionsAt(text.substr(1), columns) : std::vector<Position>{}) {
      auto match = spelledAt(text.substr(1 + position.length), true, literal);
      if (!match) continue;
      // As under GNU parallel, {2#} stands for nothing.
      if (match->replacement.scope == Replacement::Scope::Job)
        match->replacement = {[](const Subject&) { return Value{"", false}; }};
      match->replacement.position = position.number;
      return Match{match->replacement, 1 + position.length + match->length, position.named};
    }
  }
  return std::nullopt;
}

std::vector<std::string> ReplacementStrings::withWholeExpressions(
    const std::vector<std::string>& words) const {
  const auto leavesOpen = [&](const std::string& text) {
    for (std::size_t at = 0; (at = text.find(opening_, at)) != std::string::npos; at += closing_.size()) {
      if ((at = text.find(closing_, at + opening_.size())) == std::string::npos) return true;
    }
    return false;
  };
  const auto closes = [&](const std::string& word) { return word.find(closing_) != std::string::npos; };
  std::vector<std::string> whole;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const bool joins = !whole.empty() && leavesOpen(whole.back()) && std::any_of(word, words.end(), closes);
    joins ? void(whole.back() += " " + *word) : whole.push_back(*word);
  }
  return whole;
}

}  // namespace evenkeel
