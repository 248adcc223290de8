#include "client/grammar/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/domain/error.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"

namespace evenkeel {
namespace {

constexpr Option kHelpOption{"help h", nullptr, "show this help"};

std::string spelt(const std::string& name) { return (name.size() == 1 ? "-" : "--") + name; }

/// GNU parallel takes its long options in any case, and with or without their inner dashes.
std::string squeezed(const std::string& name) {
  std::string text = lowerCased(name);
  std::erase_if(text, [](char c) { return c == '-' || c == '_'; });
  return text;
}

/// Those of GNU parallel's options that have that long name, or else a name that starts so.
std::vector<const Option*> meantBy(const std::string& name, const std::vector<Option>& options) {
  const std::string wanted = squeezed(name);
  std::vector<const Option*> begun;
  for (const Option& option : options) {
    if (option.standing == Standing::Own || wanted.empty()) continue;
    for (const std::string& known : split(option.names, ' ')) {
      if (known.size() == 1 || !squeezed(known).starts_with(wanted)) continue;
      if (squeezed(known) == wanted) return {&option};
      if (begun.empty() || begun.back() != &option) begun.push_back(&option);
    }
  }
  return begun;
}

bool valueIsOptional(const Option& option) {
  return option.value != nullptr && std::string_view(option.value).ends_with(']');
}

/// As in Perl's Getopt, the next word is the value if it could be one.
bool takesAsValue(const Option& option, const std::string& word) {
  if (!valueIsOptional(option)) return true;
  return std::string_view(option.value) == "[N]" ? toNumber(word).has_value() : !word.starts_with('-');
}

std::optional<std::uint32_t> positiveNumber(const std::string& text) {
  if (text.empty() || text.size() > 9 || text.find_first_not_of("0123456789") != std::string::npos ||
      std::stoi(text) == 0)
    return std::nullopt;
  return std::stoi(text);
}

}  // namespace

std::string Option::name() const { return split(names, ' ')[0]; }

Arguments::Arguments(const Subcommand& subcommand, const std::vector<std::string>& words)
    : subcommand_(subcommand), typed_(words) {
  read(words);
}

std::vector<std::string> Arguments::addDefaults(const std::string& origin,
                                                const std::vector<std::string>& words) {
  Arguments defaults(subcommand_);
  std::vector<std::string>& warnings = defaults.leftOut_.emplace();
  try {
    defaults.read(words);
  } catch (const Error& failure) {
    throw Error(fmt::format("in {}: {}. --plain ignores such settings", origin, failure.what()));
  }
  for (Given& given : defaults.given_) given.typed = false;
  given_.insert(given_.begin(), defaults.given_.begin(), defaults.given_.end());
  words_.insert(words_.begin(), defaults.words_.begin(), defaults.words_.end());
  for (std::string& warning : warnings) warning = fmt::format("in {}: {}", origin, warning);
  return warnings;
}

void Arguments::read(const std::vector<std::string>& words) {
  auto next = words.begin();
  while (next != words.end()) {
    const bool option = next->size() > 1 && next->front() == '-';
    if (!option && subcommand_.takesCommand) break;
    const std::string& word = *next++;
    if (word == "--") break;
    if (option) {
      readOption(word, next, words.end());
    } else {
      words_.push_back(word);
    }
  }
  words_.insert(words_.end(), next, words.end());
}

const Option& Arguments::optionNamed(const std::string& name, const std::string& typed) const {
  std::vector<std::string> known;
  for (const Option& option : subcommand_.options) {
    if (isListed(name, option.names)) return option;
    if (!option.refused()) known.push_back(spelt(option.name()));
  }
  if (isListed(name, kHelpOption.names)) return kHelpOption;
  if (subcommand_.takesCommand && typed.starts_with("--")) {
    const std::vector<const Option*> meant = meantBy(name, subcommand_.options);
    if (meant.size() == 1) return *meant[0];
    std::vector<std::string> names;
    names.reserve(meant.size());
    for (const Option* option : meant) names.push_back(spelt(option->name()));
    if (!meant.empty()) throw Error(fmt::format("{} could be any of {}", typed, join(names, ", ")));
  }
  const auto nearest = typed.size() > 2 && name != "json" ? nearestName(typed, known) : std::nullopt;
  throw Error(fmt::format("{} has no option {}; {}", subcommand_.name, printable(typed, 60),
                          nearest ? fmt::format("did you mean '{}'?", *nearest)
                                  : fmt::format("see 'evenkeel {} --help'", subcommand_.name)));
}

void Arguments::store(const Option& option, const std::string& typed, std::optional<std::string> attached,
                      Cursor& next, Cursor end) {
  if (option.refused()) {
    const std::string refusal = fmt::format(
        "GNU parallel's {} is not supported; {}",
        isListed(squeezed(typed), squeezed(option.names)) ? typed : spelt(option.name()), option.help);
    if (!leftOut_ || option.standing == Standing::Refused) throw Error(refusal);
    leftOut_->push_back(refusal + ". It is left out");
  }
  if (option.value == nullptr && attached) throw Error(typed + " takes no value");
  if (option.value != nullptr && !attached) {
    if (next != end && takesAsValue(option, *next)) attached = *next++;
    if (!attached && !valueIsOptional(option))
      throw Error(fmt::format("{} needs a value ({})", typed, option.value));
  }
  given_.push_back({option.name(), attached.value_or("")});
}

void Arguments::readOption(const std::string& word, Cursor& next, Cursor end) {
  if (word.starts_with("--")) {
    const std::size_t equals = word.find('=');
    const std::string typed = word.substr(0, equals);
    const auto attached = equals == std::string::npos ? std::nullopt : std::optional(word.substr(equals + 1));
    return store(optionNamed(typed.substr(2), typed), typed, attached, next, end);
  }
  for (std::size_t at = 1; at < word.size(); ++at) {
    const std::string letter(1, word[at]);
    const Option& option = optionNamed(letter, spelt(letter));
    if (option.value != nullptr && at + 1 < word.size())
      return store(option, spelt(letter), word.substr(at + 1), next, end);
    store(option, spelt(letter), std::nullopt, next, end);
  }
}

std::optional<std::string> Arguments::value(const std::string& name) const {
  const auto last =
      std::find_if(given_.rbegin(), given_.rend(), [&](const Given& given) { return given.name == name; });
  return last == given_.rend() ? std::nullopt : std::optional(last->value);
}

std::vector<std::string> Arguments::values(const std::string& name) const {
  std::vector<std::string> found;
  for (const Given& given : given_) {
    if (given.name == name) found.push_back(given.value);
  }
  return found;
}

bool Arguments::typed(const std::string& name) const {
  return std::any_of(given_.begin(), given_.end(),
                     [&](const Given& given) { return given.typed && given.name == name; });
}

std::string Arguments::lastOf(std::string_view names) const {
  const auto last = std::find_if(given_.rbegin(), given_.rend(),
                                 [&](const Given& given) { return isListed(given.name, names); });
  return last == given_.rend() ? "" : last->name;
}

std::vector<std::string> Arguments::list(const std::string& name) const {
  std::vector<std::string> items;
  for (const std::string& given : values(name)) {
    for (const std::string& item : split(given, ',')) items.emplace_back(trimmed(item));
  }
  return items;
}

void Arguments::expectWords(std::size_t least, std::size_t most) const {
  if (words_.size() >= least && words_.size() <= most) return;
  throw Error(fmt::format("{}; usage: evenkeel {} {}",
                          words_.size() < least
                              ? "something is missing"
                              : fmt::format("'{}' is not expected", printable(words_[most], 60)),
                          subcommand_.name, subcommand_.usage));
}

std::string Arguments::action(std::string_view known, const char* usual) const {
  if (usual == nullptr) expectWords(1, words_.size() + 1);
  std::string action = words_.empty() ? usual : words_[0];
  if (!isListed(action, known))
    throw Error(fmt::format("{} has no action '{}'{}", subcommand_.name, printable(action, 40),
                            suggestion(action, split(known, ' '))));
  for (const Option& option : subcommand_.options) {
    const std::string name = option.name();
    if (has(name) && option.actions != nullptr && !isListed(action, option.actions))
      throw Error(fmt::format("{} {} does not take {}, which is for: {}", subcommand_.name, action,
                              spelt(name), join(split(option.actions, ' '), ", ")));
  }
  return action;
}

std::string helpOf(const Option& option) {
  if (option.actions == nullptr) return option.help;
  return fmt::format("{}: {}", join(split(option.actions, ' '), ", "), option.help);
}

std::string formOf(const Option& option) {
  const std::vector<std::string> names = split(option.names, ' ');
  const bool hasLetter = names.size() > 1 && names[1].size() == 1;
  std::string form = (hasLetter              ? spelt(names[1]) + ", "
                      : names[0].size() == 1 ? ""
                                             : "    ") +
                     spelt(names[0]);
  if (option.value != nullptr) form += fmt::format(" {}", option.value);
  return form;
}

std::vector<std::string> spellingsOf(const Option& option) {
  std::vector<std::string> names = split(option.names, ' ');
  for (std::string& name : names) name = spelt(name);
  return names;
}

std::string helpText(const Subcommand& subcommand) {
  std::string text = fmt::format("Usage: evenkeel {} {}\n\n{}\n\nOptions:\n", subcommand.name,
                                 subcommand.usage, subcommand.summary);
  std::vector<Option> options = subcommand.options;
  options.push_back(kHelpOption);
  for (const Option& option : options) {
    if (!option.refused() && option.standing != Standing::Inert)
      text += fmt::format("  {:<30} {}\n", formOf(option), helpOf(option));
  }
  if (std::any_of(options.begin(), options.end(), std::mem_fn(&Option::refused)))
    text += fmt::format(
        "\n'man evenkeel-{}' lists GNU parallel's other options: those that change nothing, and those that "
        "are refused.\n",
        subcommand.name);
  return text + fmt::format("\nExample:\n  {}\n", subcommand.example);
}

JobId parseTarget(const std::string& text) {
  const std::vector<std::string> parts = split(text, '.');
  const auto batch = positiveNumber(parts[0]);
  const auto job = parts.size() == 2 ? positiveNumber(parts[1]) : std::nullopt;
  if (!batch || (parts.size() > 1 && !job))
    throw Error(
        fmt::format("'{}' is neither a batch, such as 3, nor a job, such as 3.7", printable(text, 40)));
  return {{*batch}, job.value_or(0)};
}

BatchId parseBatch(const std::string& text) {
  const auto batch = positiveNumber(text);
  if (const std::vector<std::string> parts = split(text, '.');
      parts.size() == 2 && positiveNumber(parts[0]) && positiveNumber(parts[1]))
    throw Error(fmt::format("{0} is a job and not a batch; 'evenkeel why {0}' tells of it", text));
  if (!batch) throw Error(fmt::format("'{}' is not the number of a batch, such as 3", printable(text, 40)));
  return {*batch};
}

bool isBatchName(std::string_view text) {
  constexpr std::size_t kLongestName = 100;
  const std::string_view last = text.substr(text.rfind('.') + 1);
  return text.size() <= kLongestName && last.find_first_not_of("0123456789") != std::string_view::npos &&
         !text.starts_with('-') && text.find(',') == std::string_view::npos && trimmed(text) == text &&
         printable(text) == text;
}

}  // namespace evenkeel
