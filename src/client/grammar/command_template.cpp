#include "client/grammar/command_template.h"

#include <algorithm>

#include "base/domain/job.h"
#include "base/domain/shell_words.h"
#include "base/domain/text.h"

namespace evenkeel {
namespace {

constexpr std::string_view kSpaces = " \t\n";

/// The slot is a plain number, so it stays outside the quotes.
std::string quotedAroundSlot(const std::string& word) {
  if (word.find(kSlotMarker) == std::string::npos) return shellQuoted(word);
  std::vector<std::string> parts = split(word, kSlotMarker);
  for (std::string& part : parts) part = part.empty() ? part : shellQuoted(part);
  return join(parts, std::string_view(&kSlotMarker, 1));
}

bool forEveryArgument(const std::optional<Replacement>& replacement) {
  return replacement && replacement->scope != Replacement::Scope::Job && replacement->position == 0;
}

}  // namespace

/// Writes one job's command.
class CommandTemplate::Writer {
 public:
  Writer(const CommandTemplate& form, const JobValues& job, int slot) : form_(form), job_(job), slot_(slot) {}

  void write(const Word& word) {
    const bool repeated = form_.options_.repeatsWords && job_.arguments.size() > 1 &&
                          std::any_of(word.pieces.begin(), word.pieces.end(),
                                      [](const Piece& piece) { return forEveryArgument(piece.replacement); });
    for (std::size_t i = 0; i < (repeated ? job_.arguments.size() : 1); ++i) {
      if (i > 0) endWord(" ");
      for (const Piece& piece : word.pieces) {
        open_ += piece.text;
        if (piece.replacement)
          fill(*piece.replacement, repeated ? job_.arguments.subspan(i, 1) : job_.arguments);
      }
    }
    open_ += word.spaceAfter;
    if (word.endsTypedWord) endWord(&word == &form_.words_.back() ? "" : " ");
  }

  std::optional<std::string> result() && {
    return skipped_ ? std::nullopt : std::optional(std::move(command_));
  }

 private:
  void endWord(const char* space) {
    command_.append(form_.options_.quoteWords ? quotedAroundSlot(open_) : open_).append(space);
    open_.clear();
  }

  void add(const Value& value) {
    skipped_ = skipped_ || value.skipsJob;
    open_ += value.quoted && form_.quotesArguments_ ? shellQuoted(value.text) : value.text;
  }

  void fill(const Replacement& replacement, std::span<const std::string> arguments) {
    if (replacement.position != 0) {
      const auto count = static_cast<int>(job_.arguments.size());
      const int index = replacement.position > 0 ? replacement.position - 1 : count + replacement.position;
      if (index >= 0 && index < count) add(replacement.valueOf({job_, job_.arguments[index], slot_}));
    } else if (replacement.scope == Replacement::Scope::Job) {
      add(replacement.valueOf({job_, arguments.empty() ? std::string_view() : arguments[0], slot_}));
    } else if (arguments.empty() && replacement.scope == Replacement::Scope::Computed) {
      if (const Value value = replacement.valueOf({job_, "", slot_}); !value.text.empty()) add(value);
    } else {
      for (const std::string& argument : arguments) {
        if (&argument != arguments.data()) endWord(" ");
        add(replacement.valueOf({job_, argument, slot_}));
      }
    }
  }

  const CommandTemplate& form_;
  const JobValues& job_;
  int slot_;
  std::string command_;
  std::string open_;  ///< Under -q, it is quoted as one.
  bool skipped_ = false;
};

CommandTemplate::CommandTemplate(const std::vector<std::string>& words, ReplacementStrings& strings,
                                 TemplateOptions options)
    : options_(std::move(options)), slots_(strings.slots()) {
  for (const std::string& word : strings.withWholeExpressions(words)) parse(word, strings);
  hasReplacement_ = std::any_of(words_.begin(), words_.end(), [](const Word& word) {
    return std::any_of(word.pieces.begin(), word.pieces.end(),
                       [](const Piece& piece) { return piece.replacement.has_value(); });
  });
  if (words_.empty() || (!options_.path && options_.impliesArguments && !hasReplacement_)) {
    words_.push_back({.endsTypedWord = true});
    add(ReplacementStrings::wholeArgument());
  }

  // Where the input supplies the program itself, it is shell code and is not quoted.
  const std::vector<Piece>& first = words_[0].pieces;
  const auto decisive = std::find_if(first.begin(), first.end(), [](const Piece& piece) {
    return piece.replacement || piece.text.find('=') != std::string::npos;
  });
  quotesArguments_ = !options_.path && !options_.quoteWords && !options_.argumentsAreCode &&
                     (decisive == first.end() || !decisive->replacement);
}

void CommandTemplate::add(const Replacement& replacement) {
  words_.back().pieces.push_back({"", replacement});
  needs_ |= replacement.needs;
}

void CommandTemplate::noteUnknownName(std::string_view text) {
  // Not the shell's {a,b} or {1..9}, and not the blocks of awk, jq or JSON.
  static const Pattern kName(R"(^\{(?![^}]*\w\.\.-?\w)([\w\x80-\xff][^{}$,;:="'\n]*?)(?:/\.|//|/|\.)?\})");
  if (const auto groups = kName.find(text); !groups.empty()) unknownNames_.emplace_back(groups[1]);
}

void CommandTemplate::parse(std::string_view text, ReplacementStrings& strings) {
  words_.emplace_back();
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto match = strings.at(text.substr(at), options_.columns);
    if (!match && kSpaces.find(text[at]) != std::string_view::npos) {
      words_.back().spaceAfter += text[at];
      continue;
    }
    if (!words_.back().spaceAfter.empty()) words_.emplace_back();
    if (match) {
      add(match->replacement);
      namesAColumn_ = namesAColumn_ || match->named;
      at += match->length - 1;
      continue;
    }
    if (text[at] == '{' && (at == 0 || text[at - 1] != '$')) noteUnknownName(text.substr(at));
    std::vector<Piece>& pieces = words_.back().pieces;
    if (pieces.empty() || pieces.back().replacement) pieces.emplace_back();
    pieces.back().text += text[at];
  }
  words_.back().endsTypedWord = true;
}

std::size_t CommandTemplate::highestPosition() const {
  int highest = 0;
  for (const Word& word : words_) {
    for (const Piece& piece : word.pieces)
      highest = std::max(highest, piece.replacement ? piece.replacement->position : 0);
  }
  return static_cast<std::size_t>(highest);
}

std::optional<std::string> CommandTemplate::expandInSlot(const JobValues& job, int slot) const {
  Writer writer(*this, job, slot);
  for (const Word& word : words_) writer.write(word);
  return std::move(writer).result();
}

std::optional<std::string> CommandTemplate::expand(const JobValues& job) const {
  if (!needs_.slot) return expandInSlot(job, 0);
  std::vector<std::string> commands;
  for (int slot = 1; slot <= slots_; ++slot) {
    auto command = expandInSlot(job, slot);
    if (!command) return std::nullopt;
    commands.push_back(std::move(*command));
  }
  return chosenBySlot(commands);
}

}  // namespace evenkeel
