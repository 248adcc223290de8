#include "predict/command_shape.h"

#include <algorithm>
#include <cmath>

#include "domain/quantities.h"
#include "domain/shell_words.h"
#include "domain/text.h"

namespace evenkeel {
namespace {

constexpr std::size_t kMostLabels = 32;
constexpr std::size_t kMostMagnitudes = 16;
constexpr double kSlopeOfNumber = 0.5;
constexpr double kSlopeOfFirstFile = 0.8;
// Below about a disk block, a file's size says nothing about the time.
constexpr double kFileOverhead = 4096;

/// Programs that only run another one, which is the one that matters.
constexpr std::string_view kLaunchers =
    "python pypy bash sh dash zsh node perl ruby Rscript julia java env exec nice nohup time timeout taskset "
    "stdbuf mpirun mpiexec torchrun";

bool isDigit(char c) { return c >= '0' && c <= '9'; }

bool isOption(std::string_view word) { return word.size() > 1 && word[0] == '-'; }

std::string withoutDigits(std::string_view word) {
  std::string letters;
  std::copy_if(word.begin(), word.end(), std::back_inserter(letters), [](char c) { return !isDigit(c); });
  return letters;
}

/// "4096", "1e6", "64k", "1.5GB" or "1920x1080".
std::optional<double> amountOf(std::string_view word) {
  if (word.empty() || !(isDigit(word[0]) || word[0] == '.' || word[0] == '-')) return std::nullopt;
  if (const auto plain = toNumber(word)) return plain;
  const std::size_t end = std::min(word.find_first_not_of("0123456789."), word.size());
  const auto count = toNumber(word.substr(0, end));
  if (!count || end == word.size()) return std::nullopt;
  const std::string unit = lowerCased(word.substr(end));
  if (unit[0] == 'x') {
    const auto factor = toNumber(std::string_view(unit).substr(1));
    return factor ? std::optional(*count * *factor) : std::nullopt;
  }
  if (isListed(unit, "s b")) return count;
  if (isListed(unit, "k kb kib")) return *count * 1e3;
  // A small m may as well be minutes.
  if (isListed(unit, "mb mib") || word.substr(end) == "M") return *count * 1e6;
  if (isListed(unit, "g gb gib")) return *count * 1e9;
  return std::nullopt;
}

/// What a launcher takes before the program, such as "10m", "0-3,8" or "0xff", but not "7z" or "2mm".
bool isLauncherSetting(std::string_view word) {
  const std::size_t end = word.find_first_not_of("0123456789.,-");
  return !word.empty() && isDigit(word[0]) &&
         (end == std::string_view::npos || isListed(word.substr(end), "m h d") || word.starts_with("0x"));
}

class ShapeReader {
 public:
  explicit ShapeReader(const Command& command) : command_(command), words_(commandWords(command.text)) {
    shape_.labels.reserve(8);
    shape_.magnitudes.reserve(4);
  }

  CommandShape read(int width) {
    const std::size_t program = findProgram();
    for (std::size_t at = 0; at < words_.size(); ++at) {
      if (at == program) {
        readProgram(words_[at]);
      } else if (takesNextWord(at) && at + 1 != program) {
        addValue(keyOf(words_[at]), words_[at + 1]);
        ++at;
      } else {
        readWord(words_[at]);
      }
    }
    if (width > 1) addLabel(keyOf("(width)"), static_cast<Key>(width), true);
    shape_.identity = mix(keyOf(command_.text), static_cast<Key>(width));
    for (const InputFile& input : command_.inputs) shape_.identity = mix(shape_.identity, input.size.value);
    return std::move(shape_);
  }

 private:
  [[nodiscard]] std::size_t findProgram() const {
    for (std::size_t at = 0; at < words_.size(); ++at) {
      const std::string& word = words_[at];
      if (word == "cd") {
        ++at;
        continue;
      }
      std::string_view name = baseName(word);
      name = name.substr(0, name.find_last_not_of("0123456789.") + 1);
      const bool leadsUp = isOption(word) || word.find('=') != std::string::npos || amountOf(word) ||
                           (at > 0 && isLauncherSetting(word));
      if (!leadsUp && !isListed(name, kLaunchers)) return at;
    }
    return 0;
  }

  [[nodiscard]] bool takesNextWord(std::size_t at) const {
    const std::string& word = words_[at];
    if (!isOption(word) || word.find('=') != std::string::npos || isDigit(word.back())) return false;
    return at + 1 < words_.size() && !isOption(words_[at + 1]);
  }

  void readProgram(std::string_view word) {
    // A quoted script, as after "sh -c", is a command of its own.
    const std::size_t space = word.find(' ');
    const std::string_view name = baseName(word.substr(0, space));
    shape_.program = keyOf(withoutDigits(name));
    addLabel(keyOf("(program)"), keyOf(word.substr(0, space)), false);
    if (space == std::string_view::npos) return;
    for (const std::string& inner : commandWords(word.substr(space))) readWord(inner);
  }

  void readWord(std::string_view word) {
    const std::string_view value = valueOfWord(word);
    if (value.size() != word.size())
      return addValue(keyOf(word.substr(0, word.size() - value.size())), value);
    if (!isOption(word)) return addValue(mix(keyOf("(position)"), positions_++), word);
    const std::size_t digits = word.find_first_of("0123456789");
    if (digits == std::string_view::npos) return addLabel(keyOf(word), 0, false);
    addValue(keyOf(word.substr(0, digits)), word.substr(digits));
  }

  void addValue(Key place, std::string_view value) {
    // The same option may occur again, in a later command of a pipeline for one.
    while (std::any_of(shape_.labels.begin(), shape_.labels.end(),
                       [&](const auto& l) { return l.place == place; })) {
      place = mix(place, 1);
    }
    const auto amount = amountOf(value);
    addLabel(place, keyOf(value), amount.has_value());
    const auto file = std::find_if(command_.inputs.begin(), command_.inputs.end(),
                                   [&](const InputFile& input) { return input.path == value; });
    if (file != command_.inputs.end()) {
      const double size = static_cast<double>(file->size.value) + kFileOverhead;
      addMagnitude(mix(place, keyOf("size")), size, files_++ == 0 ? kSlopeOfFirstFile : 0);
      const std::size_t dot = baseName(value).rfind('.');
      if (dot != std::string_view::npos)
        addLabel(mix(place, keyOf("ending")), keyOf(baseName(value).substr(dot)), false);
    } else if (amount) {
      addMagnitude(place, *amount, kSlopeOfNumber);
    } else {
      addDigitsWithin(place, value);
    }
  }

  void addDigitsWithin(Key place, std::string_view word) {
    if (std::none_of(word.begin(), word.end(), isDigit)) return;
    addLabel(mix(place, keyOf("letters")), keyOf(withoutDigits(word)), false);
    std::size_t end = 0;
    for (Key run = 0; run < 2; ++run) {
      const std::size_t start = word.find_first_of("0123456789", end);
      if (start == std::string_view::npos) break;
      end = std::min(word.find_first_not_of("0123456789", start), word.size());
      addMagnitude(mix(place, run + 2), toNumber(word.substr(start, end - start)).value_or(0), 0);
    }
  }

  void addLabel(Key place, Key value, bool numeric) {
    if (shape_.labels.size() < kMostLabels) shape_.labels.push_back({place, value, numeric});
  }

  void addMagnitude(Key place, double value, double slope) {
    if (value > 0 && std::isfinite(value) && shape_.magnitudes.size() < kMostMagnitudes) {
      shape_.magnitudes.push_back({place, std::log(value), slope});
    }
  }

  const Command& command_;
  std::vector<std::string> words_;
  CommandShape shape_;
  Key positions_ = 0;
  int files_ = 0;
};

}  // namespace

CommandShape shapeOf(const Command& command, int width) { return ShapeReader(command).read(width); }

}  // namespace evenkeel
