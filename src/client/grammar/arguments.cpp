#include "client/grammar/arguments.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/domain/error.h"
#include "base/domain/text.h"

namespace evenkeel {
namespace {

constexpr Option kHelpOption{"help h", nullptr, "show this help"};

/// GNU parallel's other options, spelt without their inner dashes.
constexpr std::string_view kUnsupported =
    "B D E H I J L M S T U V W X Y d e g i l m n o p r s t u v x argfilesep argsep basefile "
    "basenameextensionreplace "
    "basenamereplace bf bg bibtex bin block blocksize blocktimeout bner bnr bt cat citation cleanup color "
    "colorfailed "
    "compress compressprogram controlmaster csv ctag ctagstring ctrlc debug decompressprogram delay "
    "delimiter "
    "dirnamereplace dnr embed eof er exit extensionreplace fg fifo files filter filterhosts gnu group "
    "groupby hashbang "
    "hgrp hostgroups id interactive latestline lb limit linebuffer linebuffered link ll load maxargs "
    "maxchars "
    "maxlinelengthallowed maxlines memfree memsuspend minversion nice nokeeporder nonall "
    "norunifempty noswap "
    "numberofcores numberofcpus numberofsockets numberofthreads onall opentty outputasfiles parens pipe "
    "pipepart plain "
    "plus processslotvar profile recend recordenv recstart regexp removerecsep replace res result "
    "results "
    "retryfailed return round roundrobin rpl rrs rsyncopts semaphore semaphorename semaphoretimeout "
    "seqreplace session "
    "shard shebang shellcompletion shellquote showlimits shuf silent skipfirstline slf slotreplace "
    "spreadstdin sql "
    "sqlandworker sqlmaster sqlworker ssh sshdelay sshlogin sshloginfile tagstring tee tempdir template "
    "termseq tf "
    "tmpdir tmpl tmux tmuxpane total totaljobs transfer transferfile trc trim tty ungroup "
    "usecoresinsteadofthreads "
    "usecpusinsteadofcores usesocketsinsteadofthreads verbose version wait wd workdir xapply xargs";

std::string spelt(const std::string& name) { return (name.size() == 1 ? "-" : "--") + name; }

std::optional<std::uint32_t> positiveNumber(const std::string& text) {
  if (text.empty() || text.size() > 9 || text.find_first_not_of("0123456789") != std::string::npos ||
      std::stoi(text) == 0)
    return std::nullopt;
  return std::stoi(text);
}

}  // namespace

Arguments::Arguments(const Subcommand& subcommand, const std::vector<std::string>& words)
    : subcommand_(subcommand), typed_(words) {
  auto next = words.begin();
  while (next != words.end()) {
    const bool option = next->size() > 1 && next->front() == '-';
    if (!option && subcommand.takesCommand) break;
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
    known.push_back(spelt(split(option.names, ' ')[0]));
  }
  if (isListed(name, kHelpOption.names)) return kHelpOption;
  std::string squeezed = name;
  std::erase(squeezed, '-');
  if (subcommand_.takesCommand && isListed(squeezed, kUnsupported))
    throw Error(fmt::format("GNU parallel's {} is not supported", typed));
  const auto nearest = typed.size() > 2 && name != "json" ? nearestName(typed, known) : std::nullopt;
  throw Error(fmt::format("{} has no option {}; {}", subcommand_.name, printable(typed, 60),
                          nearest ? fmt::format("did you mean '{}'?", *nearest)
                                  : fmt::format("see 'evenkeel {} --help'", subcommand_.name)));
}

void Arguments::store(const Option& option, const std::string& typed, std::optional<std::string> attached,
                      Cursor& next, Cursor end) {
  if (option.value == nullptr && attached) throw Error(typed + " takes no value");
  if (option.value != nullptr && !attached) {
    if (next == end) throw Error(fmt::format("{} needs a value ({})", typed, option.value));
    attached = *next++;
  }
  values_[split(option.names, ' ')[0]].push_back(attached.value_or(""));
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
  return has(name) ? std::optional(values_.at(name).back()) : std::nullopt;
}

std::vector<std::string> Arguments::values(const std::string& name) const {
  return has(name) ? values_.at(name) : std::vector<std::string>{};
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
    const std::string name = split(option.names, ' ')[0];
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
  std::string form =
      (names.size() > 1 && names[1].size() == 1 ? spelt(names[1]) + ", " : "    ") + spelt(names[0]);
  if (option.value != nullptr) form += fmt::format(" {}", option.value);
  return form;
}

std::string helpText(const Subcommand& subcommand) {
  std::string text = fmt::format("Usage: evenkeel {} {}\n\n{}\n\nOptions:\n", subcommand.name,
                                 subcommand.usage, subcommand.summary);
  std::vector<Option> options = subcommand.options;
  options.push_back(kHelpOption);
  for (const Option& option : options) {
    text += fmt::format("  {:<30} {}\n", formOf(option), helpOf(option));
  }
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
