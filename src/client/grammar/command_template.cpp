#include "client/grammar/command_template.h"

#include <algorithm>
#include <charconv>

#include "base/domain/error.h"
#include "base/domain/job.h"
#include "base/domain/shell_words.h"
#include "base/domain/text.h"

namespace evenkeel {
namespace {

constexpr std::string_view kSpaces = " \t\n";

std::string_view withoutExtension(std::string_view path) {
  const std::size_t last = path.find_last_of("./");
  return last != std::string_view::npos && path[last] == '.' ? path.substr(0, last) : path;
}

/// As dirname(1).
std::string_view folderOf(std::string_view path) {
  const std::size_t nameEnd = path.find_last_not_of('/');
  if (nameEnd == std::string_view::npos) return path.empty() ? "." : "/";
  const std::size_t slash = path.rfind('/', nameEnd);
  if (slash == std::string_view::npos) return ".";
  const std::size_t folderEnd = path.find_last_not_of('/', slash);
  return folderEnd == std::string_view::npos ? "/" : path.substr(0, folderEnd + 1);
}

/// The slot is a plain number, so it stays outside the quotes.
std::string quotedAroundSlot(const std::string& word) {
  if (word.find(kSlotMarker) == std::string::npos) return shellQuoted(word);
  std::vector<std::string> parts = split(word, kSlotMarker);
  for (std::string& part : parts) part = part.empty() ? part : shellQuoted(part);
  return join(parts, std::string_view(&kSlotMarker, 1));
}

}  // namespace

CommandTemplate::CommandTemplate(const std::vector<std::string>& words, TemplateOptions options)
    : options_(std::move(options)) {
  for (const std::string& word : words) {
    const std::size_t perl = word.find("{=");
    if (perl != std::string::npos && word.find("=}", perl + 2) != std::string::npos)
      throw Error("GNU parallel's {= perl expression =} is not supported");
    parse(word);
  }
  const auto isText = [](const Piece& piece) { return piece.sort == Piece::Sort::Text; };
  hasReplacement_ = !std::all_of(words_.begin(), words_.end(), [&](const Word& w) {
    return std::all_of(w.pieces.begin(), w.pieces.end(), isText);
  });
  if (!options_.path && !hasReplacement_) parse("{}");
  words_.back().spaceAfter.pop_back();

  // Where the input supplies the program itself, it is shell code and is not quoted.
  const std::vector<Piece>& first = words_[0].pieces;
  const auto decisive = std::find_if(first.begin(), first.end(), [&](const Piece& p) {
    return !isText(p) || p.text.find('=') != std::string::npos;
  });
  quotesArguments_ = !options_.path && !options_.quoteWords && (decisive == first.end() || isText(*decisive));
}

std::optional<CommandTemplate::Piece> CommandTemplate::replacement(std::string_view inside) const {
  if (inside == "#") return Piece{.sort = Piece::Sort::Sequence};
  if (inside == "%") return Piece{.sort = Piece::Sort::Slot};
  for (const auto& [ending, edit] : {std::pair{"", Edit::None},
                                     {"//", Edit::Folder},
                                     {"/.", Edit::BaseNoExtension},
                                     {"/", Edit::Base},
                                     {".", Edit::NoExtension}}) {
    if (!inside.ends_with(ending)) continue;
    const std::string_view name = inside.substr(0, inside.size() - std::string_view(ending).size());
    if (name.empty()) return Piece{.sort = Piece::Sort::Arguments, .edit = edit};
    const auto named = std::find(options_.names.begin(), options_.names.end(), name);
    int position = static_cast<int>(named - options_.names.begin()) + 1;
    if (named == options_.names.end()) {
      const auto parsed = std::from_chars(name.data(), name.data() + name.size(), position);
      if (parsed.ec != std::errc{} || !trimmed(name.substr(parsed.ptr - name.data())).empty()) continue;
    }
    return Piece{.sort = position == 0 ? Piece::Sort::Arguments : Piece::Sort::Position,
                 .position = position,
                 .edit = edit};
  }
  return std::nullopt;
}

void CommandTemplate::parse(std::string_view text) {
  words_.emplace_back();
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!options_.quoteWords && kSpaces.find(text[at]) != std::string_view::npos) {
      words_.back().spaceAfter += text[at];
      continue;
    }
    if (!words_.back().spaceAfter.empty()) words_.emplace_back();
    std::vector<Piece>& pieces = words_.back().pieces;
    const std::size_t close = text[at] == '{' ? text.find('}', at) : std::string_view::npos;
    if (const auto piece = close == std::string_view::npos
                               ? std::nullopt
                               : replacement(text.substr(at + 1, close - at - 1))) {
      pieces.push_back(*piece);
      at = close;
      continue;
    }
    if (pieces.empty() || pieces.back().sort != Piece::Sort::Text) pieces.emplace_back();
    pieces.back().text += text[at];
  }
  words_.back().spaceAfter += ' ';
}

std::string CommandTemplate::valueOf(const Piece& piece, const std::string& argument) const {
  std::string_view value = argument;
  if (piece.edit == Edit::Folder) value = folderOf(value);
  if (piece.edit == Edit::Base || piece.edit == Edit::BaseNoExtension) value = baseName(value);
  if (piece.edit == Edit::NoExtension || piece.edit == Edit::BaseNoExtension) value = withoutExtension(value);
  return quotesArguments_ ? shellQuoted(value) : std::string(value);
}

void CommandTemplate::expandWord(const Word& word, const std::vector<std::string>& arguments,
                                 const std::string* only, std::uint32_t sequence,
                                 std::string& command) const {
  std::string text;
  const auto finish = [&] { command += options_.quoteWords ? quotedAroundSlot(text) : text; };
  const auto count = static_cast<int>(arguments.size());
  for (const Piece& piece : word.pieces) {
    const int index = piece.position > 0 ? piece.position - 1 : count + piece.position;
    if (piece.sort == Piece::Sort::Text) text += piece.text;
    if (piece.sort == Piece::Sort::Sequence) text += std::to_string(sequence);
    if (piece.sort == Piece::Sort::Slot) text += kSlotMarker;
    if (piece.sort == Piece::Sort::Position && index >= 0 && index < count)
      text += valueOf(piece, arguments[index]);
    if (piece.sort != Piece::Sort::Arguments) continue;
    if (only != nullptr) text += valueOf(piece, *only);
    for (int i = 0; i < count && only == nullptr; ++i) {
      if (i > 0) {
        finish();
        command += ' ';
        text.clear();
      }
      text += valueOf(piece, arguments[i]);
    }
  }
  finish();
}

std::size_t CommandTemplate::highestPosition() const {
  int highest = 0;
  for (const Word& word : words_) {
    for (const Piece& piece : word.pieces) highest = std::max(highest, piece.position);
  }
  return static_cast<std::size_t>(highest);
}

std::string CommandTemplate::expand(const std::vector<std::string>& arguments, std::uint32_t sequence) const {
  std::string command;
  for (const Word& word : words_) {
    const bool repeated =
        options_.repeatsWords && std::any_of(word.pieces.begin(), word.pieces.end(),
                                             [](const Piece& p) { return p.sort == Piece::Sort::Arguments; });
    for (std::size_t i = 0; i < (repeated ? arguments.size() : 1); ++i) {
      if (i > 0) command += ' ';
      expandWord(word, arguments, repeated ? &arguments[i] : nullptr, sequence, command);
    }
    command += word.spaceAfter;
  }
  return command;
}

}  // namespace evenkeel
