#include "learn/reading/command_shape.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/domain/quantities.h"
#include "base/domain/shell_words.h"
#include "base/domain/text.h"
#include "learn/reading/amounts.h"
#include "learn/reading/launchers.h"
#include "learn/reading/named_paths.h"

namespace evenkeel {
namespace {

using Source = CommandShape::Source;
using Sort = CommandShape::Magnitude::Sort;
using Role = Invocation::Role;

constexpr std::size_t kMostWordsLabelled = 96;
constexpr std::size_t kMostLabels = 768;
constexpr std::size_t kMostPositions = 12;
constexpr std::size_t kMostRepeats = 3;
constexpr float kSlopeOfNumber = 0.5;
constexpr float kSlopeOfInputs = 0.8F;
// Below about a disk block, a file's size says nothing about the time.
constexpr double kFileOverhead = 4096;

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool isLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

Key keyWithoutDigits(std::string_view word) {
  std::string letters;
  std::copy_if(word.begin(), word.end(), std::back_inserter(letters), [](char c) { return !isDigit(c); });
  return keyOf(letters);
}

bool looksLikeSubcommand(std::string_view word) {
  return word.size() > 1 && isLetter(word[0]) &&
         std::all_of(word.begin(), word.end(), [](char c) { return isLetter(c) || c == '-' || c == '_'; });
}

/// "-j4" and "-Xmx6g" hold their values; "--in1" and "-1" don't.
bool takesNextWord(std::span<const std::string> words, std::size_t at) {
  const std::string& word = words[at];
  if (!isOption(word) || word.find('=') != std::string::npos || word == "--") return false;
  if (word[1] != '-' && std::any_of(word.begin(), word.end(), isDigit)) return false;
  return at + 1 < words.size() && !isOption(words[at + 1]);
}

/// Where a value stands, and what users would call that.
struct Place {
  Key key = 0;
  std::string_view name;  ///< Empty for a position.
};

class ShapeReader {
 public:
  ShapeReader(const Command& command, CommandReading* reading)
      : command_(command), invocations_(invocationsOf(command.text)), reading_(reading) {
    shape_.labels.reserve(8);
    shape_.magnitudes.reserve(4);
  }

  CommandShape read(int width) {
    findInputs();
    for (const Role role : {Role::Work, Role::Helper, Role::Housekeeping}) {
      for (std::size_t at = 0; at < invocations_.size(); ++at) {
        if (invocations_[at].role == role) readInvocation(at);
      }
    }
    if (width > 1) shape_.labels.push_back({keyOf("(width)"), static_cast<Key>(width), true});
    addInputs();
    mostLabels_ = kMostLabels;
    for (const Clue& clue : command_.clues) addClue(clue);
    // A script that some other program is given may well be what runs.
    if (subcommandIsScript_) shape_.location = shape_.version = shape_.subcommand;
    shape_.identity = mix(mix(keyOf(command_.text), static_cast<Key>(width)), inputBytes_);
    return std::move(shape_);
  }

 private:
  /// The inputs at one place. Lists of files have one place for each ending.
  struct Inputs {
    Place place;
    const InputFile* first = nullptr;
    std::uint64_t bytes = 0;
    std::size_t count = 0;
  };
  struct Mention {
    const InputFile* file = nullptr;
    bool first = false;
  };
  using WordIndex = std::pair<std::size_t, std::size_t>;

  void findInputs() {
    if (command_.inputs.empty()) return;
    std::unordered_map<std::string_view, Mention> byPath;
    for (const InputFile& input : command_.inputs) byPath[input.path] = {&input, true};
    for (const NamedPath& named : namedPaths(invocations_)) {
      const auto found = byPath.find(named.path);
      if (found == byPath.end()) continue;
      mentions_.emplace_back(WordIndex(named.invocation, named.word), found->second);
      found->second.first = false;
    }
    for (const InputFile& input : command_.inputs) {
      if (byPath[input.path].first && command_.text.find(input.path) == std::string::npos)
        addInput({keyOf("(unnamed)"), "other inputs"}, input);
    }
  }

  [[nodiscard]] auto mentionsAt(WordIndex word) const {
    const auto before = [](const auto& mention, WordIndex index) { return mention.first < index; };
    const auto first = std::lower_bound(mentions_.begin(), mentions_.end(), word, before);
    return std::span(
        first, std::lower_bound(first, mentions_.end(), WordIndex(word.first, word.second + 1), before));
  }

  void readInvocation(std::size_t index) {
    const Invocation& invocation = invocations_[index];
    const std::vector<std::string>& words = invocation.words;
    salt_ = 0;
    positions_ = 0;
    readLead(index);
    if (invocation.program == words.size()) return;
    wantsSubcommand_ = false;
    if (invocation.role != Role::Housekeeping) readProgram(invocation);
    for (std::size_t at = invocation.program + 1; at < words.size(); ++at) {
      word_ = {index, at};
      if (invocation.role == Role::Housekeeping) {
        if (isAssignment(words[at]) || !mentionsAt(word_).empty()) readWord(words[at]);
      } else if (invocation.inlineCode && at == invocation.program + 1) {
        readCode(words[at]);
      } else if (takesNextWord(words, at)) {
        word_ = {index, ++at};
        addValue({mix(keyOf(words[at - 1]), salt_), words[at - 1]}, words[at]);
      } else {
        readWord(words[at]);
      }
    }
  }

  /// Of a launcher's words, the numbers count, as in "mpirun -np 8".
  void readLead(std::size_t index) {
    const Invocation& invocation = invocations_[index];
    const std::span<const std::string> words = std::span(invocation.words).first(invocation.program);
    for (std::size_t at = 0; at < words.size(); ++at) {
      word_ = {index, at};
      source_ = isAssignment(words[at]) ? Source::Text : Source::Context;
      if (source_ == Source::Text || (isOption(words[at]) && amountIn(valueOfWord(words[at])))) {
        readWord(words[at]);
      } else if (takesNextWord(words, at) && amountIn(words[at + 1])) {
        addValue({keyOf(words[at]), words[at]}, words[at + 1]);
      } else if (const Launcher* launcher = launcherNamed(words[at]);
                 launcher != nullptr && !launcher->verbs.empty()) {
        addLabel(keyOf(launcher->names), 0, false);
      }
    }
    source_ = Source::Text;
  }

  void readProgram(const Invocation& invocation) {
    const std::string_view word = invocation.name().substr(invocation.name().starts_with("./") ? 2 : 0);
    const Key name = keyWithoutDigits(baseName(word));
    salt_ = programs_.empty() ? 0 : name;
    addLabel(mix(keyOf("(program)"), salt_), keyOf(word), false);
    if (invocation.role != Role::Work) return;
    wantsSubcommand_ = true;
    if (looksLikeScript(word)) shape_.scriptName += keyOf(baseName(word));
    if (std::find(programs_.begin(), programs_.end(), name) != programs_.end()) return;
    programs_.push_back(name);
    shape_.program = mix(shape_.program, name);
    if (reading_ != nullptr)
      reading_->program.append(programs_.size() > 1 ? ", " : "").append(baseName(word));
  }

  void readCode(const std::string& code) {
    wantsSubcommand_ = false;
    shape_.subcommand = mix(shape_.subcommand, keyWithoutDigits(code));
    subcommandIsScript_ = true;
    addLabel(keyOf("(code)"), keyWithoutDigits(code), false);
    for (const auto& [index, mention] : mentionsAt(word_)) addMention({keyOf("(position)")}, mention);
    word_ = {invocations_.size(), 0};
    std::string spaced = code;
    std::replace_if(
        spaced.begin(), spaced.end(), [](char c) { return !isLetter(c) && !isDigit(c) && c != '.'; }, ' ');
    for (const std::string& word : split(spaced, ' ')) {
      if (amountIn(word)) readWord(word);
    }
  }

  void readWord(std::string_view word) {
    const std::string_view value = valueOfWord(word);
    const auto named = [&](std::size_t length) {
      return Place{mix(keyOf(word.substr(0, length)), salt_), word.substr(0, length)};
    };
    if (value.size() != word.size()) return addValue(named(word.size() - value.size() - 1), value);
    if (!isOption(word)) return readPositional(word);
    const std::size_t digits = word.find_first_of("0123456789");
    if (digits == 1) return addValue({named(digits).key, "-NUMBER"}, word.substr(1));
    if (digits != std::string_view::npos) return addValue(named(digits), word.substr(digits));
    addLabel(named(word.size()).key, 0, false);
    describe({named(word.size()).key}, word, "");
  }

  void readPositional(std::string_view word) {
    const bool script = wantsSubcommand_ && looksLikeScript(word);
    if (script || (wantsSubcommand_ && looksLikeSubcommand(word) && mentionsAt(word_).empty())) {
      shape_.subcommand = mix(shape_.subcommand, keyOf(word));
      subcommandIsScript_ = subcommandIsScript_ || script;
      if (reading_ != nullptr && !script) reading_->program.append(" ").append(word);
    }
    wantsSubcommand_ = false;
    if (!mentionsAt(word_).empty()) return addValue({mix(keyOf("(position)"), salt_)}, word);
    if (++positions_ <= kMostPositions) addValue({mix(mix(keyOf("(position)"), salt_), positions_)}, word);
  }

  void addValue(Place place, std::string_view value) {
    addToSignature(place.key, value);
    const auto mentions = mentionsAt(word_);
    for (const auto& [index, mention] : mentions) addMention(place, mention);
    if (!mentions.empty() || shape_.labels.size() >= kMostWordsLabelled) return;
    // The same option may occur again.
    const auto taken = [&](const auto& label) { return label.place == place.key; };
    for (std::size_t repeats = 0; std::any_of(shape_.labels.begin(), shape_.labels.end(), taken); ++repeats) {
      if (repeats == kMostRepeats) return;
      place.key = mix(place.key, 1);
    }
    const auto amount = amountIn(value);
    addLabel(place.key, keyOf(value), amount.has_value());
    if (amount)
      addMagnitude(place.key, *amount, Sort::Number, source_ == Source::Text ? kSlopeOfNumber : 0);
    else
      addPartsOf(place.key, value);
    if (reading_ != nullptr) {
      describe({place.key, mix(place.key, keyOf("stem")), mix(place.key, keyOf("letters")), mix(place.key, 2),
                mix(place.key, 3)},
               place.name.empty() ? "argument " + std::to_string(positions_) : place.name, value);
    }
  }

  /// "resnet50.fp16" is much like "resnet18.fp16", and somewhat like "resnet.other".
  void addPartsOf(Key place, std::string_view word) {
    const std::string_view stem(word.begin(), std::find_if_not(word.begin(), word.end(), isLetter));
    if (stem.size() > 1 && stem.size() < word.size()) addLabel(mix(place, keyOf("stem")), keyOf(stem), false);
    if (std::none_of(word.begin(), word.end(), isDigit)) return;
    addLabel(mix(place, keyOf("letters")), keyWithoutDigits(word), false);
    std::size_t end = 0;
    for (Key run = 0; run < 2; ++run) {
      const std::size_t start = word.find_first_of("0123456789", end);
      if (start == std::string_view::npos) break;
      end = std::min(word.find_first_not_of("0123456789", start), word.size());
      addMagnitude(mix(place, run + 2), toNumber(word.substr(start, end - start)).value_or(0),
                   Sort::DigitsInWord, 0);
    }
  }

  void addMention(Place place, const Mention& mention) {
    if (!mention.first) return;
    const std::string_view ending = endingOf(mention.file->path);
    if (place.name.empty()) place.key = mix(place.key, keyWithoutDigits(ending));
    // A config file's name says nothing that its settings don't.
    const auto isIt = [name = clueKey(mention.file->path)](const Clue& clue) {
      return clue.sort == Clue::Sort::Config && clue.name == name;
    };
    if (addInput(place, *mention.file) > 1 || std::any_of(command_.clues.begin(), command_.clues.end(), isIt))
      return;
    addLabel(place.key, keyOf(mention.file->path), false);
    addLabel(mix(place.key, keyOf("ending")), keyWithoutDigits(ending), false);
  }

  /// Returns how many that place has now.
  std::size_t addInput(Place place, const InputFile& file) {
    auto group = std::find_if(inputs_.begin(), inputs_.end(),
                              [&](const Inputs& i) { return i.place.key == place.key; });
    if (group == inputs_.end() && inputs_.size() == kMostPositions) --group;
    if (group == inputs_.end()) group = inputs_.insert(inputs_.end(), {place, &file});
    group->bytes += file.size.value;
    return ++group->count;
  }

  void addInputs() {
    if (inputs_.empty()) return;
    for (const Inputs& group : inputs_) {
      if (group.place.key != keyOf("(unnamed)") || inputs_.size() == 1) inputBytes_ += group.bytes;
    }
    const double all = static_cast<double>(inputBytes_) + kFileOverhead;
    shape_.magnitudes.insert(shape_.magnitudes.begin(),
                             {keyOf("(inputs)"), std::log(all), kSlopeOfInputs, Sort::AllInputs});
    if (inputs_.size() > 1) describe({keyOf("(inputs)")}, "all inputs", "", Bytes{inputBytes_});
    for (const Inputs& group : inputs_) {
      const Key size = inputs_.size() > 1 ? mix(group.place.key, keyOf("size")) : keyOf("(inputs)");
      if (inputs_.size() > 1)
        addMagnitude(size, static_cast<double>(group.bytes) + kFileOverhead, Sort::SomeInputs, 0);
      if (reading_ == nullptr) continue;
      describe({size, group.place.key, mix(group.place.key, keyOf("ending"))},
               group.place.name.empty() ? "input" : group.place.name,
               group.count == 1 ? group.first->path : counted(group.count, "path"), Bytes{group.bytes});
    }
  }

  void addClue(const Clue& clue) {
    shape_.looked = true;
    if (clue.sort == Clue::Sort::Script) {
      shape_.location += clue.name;
      shape_.version += clue.value;
    } else if (clue.sort != Clue::Sort::Config) {
      source_ = clue.sort == Clue::Sort::Setting ? Source::Context : Source::Ambient;
      addLabel(placeOf(clue), clue.value, clue.number.has_value());
      if (clue.number)
        addMagnitude(placeOf(clue), *clue.number, Sort::Number,
                     source_ == Source::Context ? kSlopeOfNumber : 0);
      if (source_ == Source::Context)
        shape_.signature.flip(mix(clue.name, clue.value) % shape_.signature.size());
    }
  }

  void addToSignature(Key place, std::string_view value) {
    const auto plain = [](char c) { return isLetter(c) || isDigit(c); };
    for (const auto* start = value.begin();
         (start = std::find_if(start, value.end(), plain)) != value.end();) {
      const auto* end = std::find_if_not(start, value.end(), plain);
      place = mix(place, 1);
      shape_.signature.flip(mix(place, keyOf({start, end})) % shape_.signature.size());
      start = end;
    }
  }

  void addLabel(Key place, Key value, bool numeric) {
    if (shape_.labels.size() < mostLabels_) shape_.labels.push_back({place, value, numeric, source_});
  }

  void addMagnitude(Key place, double value, Sort sort, float slope) {
    if (value > 0 && std::isfinite(value))
      shape_.magnitudes.push_back({place, std::log(value), slope, sort, source_});
  }

  void describe(std::initializer_list<Key> places, std::string_view name, std::string_view value,
                std::optional<Bytes> size = {}) {
    if (reading_ != nullptr) reading_->parts.push_back({places, std::string(name), std::string(value), size});
  }

  const Command& command_;
  std::vector<Invocation> invocations_;
  CommandReading* reading_;
  CommandShape shape_;
  std::vector<std::pair<WordIndex, Mention>> mentions_;
  std::vector<Inputs> inputs_;
  std::uint64_t inputBytes_ = 0;
  std::vector<Key> programs_;
  bool subcommandIsScript_ = false;

  std::size_t mostLabels_ = kMostWordsLabelled;
  WordIndex word_;
  Source source_ = Source::Text;
  Key salt_ = 0;  ///< Tells the options of a later program from the first one's.
  std::size_t positions_ = 0;
  bool wantsSubcommand_ = false;
};

}  // namespace

CommandShape shapeOf(const Command& command, int width) { return ShapeReader(command, nullptr).read(width); }

CommandReading readingOf(const Command& command) {
  CommandReading reading;
  ShapeReader(command, &reading).read(1);
  return reading;
}

Key placeOf(const Clue& clue) { return mix(keyOf("(clue)"), clue.name); }

}  // namespace evenkeel
