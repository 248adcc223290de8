#include "inspect/clues.h"

#include <algorithm>
#include <bit>

#include "domain/text.h"
#include "reading/amounts.h"

namespace evenkeel {
namespace {

constexpr std::size_t kMostSettings = 128;
constexpr std::size_t kMostVariables = 32;

/// The parts of a name such as "db.apiKey" or "SSH_AGENT_PID", in lower case.
std::vector<std::string> wordsOf(std::string_view name) {
  std::vector<std::string> words(1);
  char before = 0;
  for (const char c : name) {
    const bool capital = c >= 'A' && c <= 'Z';
    const bool letter = capital || (c >= 'a' && c <= 'z');
    if (!letter || (capital && before >= 'a')) words.emplace_back();
    if (letter) words.back() += capital ? static_cast<char>(c - 'A' + 'a') : c;
    before = c;
  }
  return words;
}

bool hasWord(std::string_view name, std::string_view list) {
  const std::vector<std::string> words = wordsOf(name);
  return std::any_of(words.begin(), words.end(),
                     [&](const std::string& word) { return isListed(word, list); });
}

bool suggestsSecret(std::string_view name) {
  const std::string lower = lowerCased(name);
  return lower.find("passw") != std::string::npos || lower.find("secret") != std::string::npos ||
         hasWord(name,
                 "pass pwd passphrase passcode pin otp token key apikey auth credential credentials account "
                 "card");
}

bool onlyIdentifies(std::string_view name) {
  return name.starts_with("HIST") || hasWord(name,
                                             "id pid ppid uid gid port seed version timestamp epochseconds "
                                             "date shlvl columns lines windowid xdg "
                                             "slurm pbs evenkeel parallel devices session fd");
}

Clue clueOf(Clue::Sort sort, std::string_view name, std::string_view value) {
  Clue clue{sort, clueKey(name), clueKey(value), amountIn(value)};
  // So that 40 and 40.0 are one value, in every format.
  if (clue.number) clue.value = mix(std::bit_cast<Key>(*clue.number), 0) >> 36;
  // A long row of digits is a name, and perhaps a secret one.
  constexpr std::size_t kMostDigits = 9;
  const std::string_view digits = value.substr(0, value.find_last_not_of('0') + 1);
  if (digits.size() > kMostDigits && digits.find_first_not_of("0123456789") == std::string_view::npos)
    clue.number.reset();
  return clue;
}

}  // namespace

std::vector<NamedClue> cluesInSettings(std::vector<ConfigSetting> settings) {
  std::stable_sort(settings.begin(), settings.end(),
                   [](const auto& a, const auto& b) { return a.depth < b.depth; });
  std::vector<NamedClue> clues;
  for (const ConfigSetting& setting : settings) {
    if (!suggestsSecret(setting.name))
      clues.push_back({setting.name, clueOf(Clue::Sort::Setting, setting.name, setting.value)});
  }
  std::stable_partition(clues.begin(), clues.end(),
                        [](const NamedClue& named) { return named.clue.number.has_value(); });
  clues.resize(std::min(clues.size(), kMostSettings));
  return clues;
}

std::vector<NamedClue> cluesInEnvironment(std::string_view environment,
                                          const std::function<bool(std::string_view)>& mentioned) {
  std::vector<NamedClue> clues;
  for (const std::string& entry : split(environment, '\0')) {
    const std::size_t equals = entry.find('=');
    if (equals == std::string::npos) continue;
    const std::string name = entry.substr(0, equals);
    Clue clue = clueOf(Clue::Sort::Variable, '$' + name, trimmed(std::string_view(entry).substr(equals + 1)));
    if (!clue.number || suggestsSecret(name) || onlyIdentifies(name)) continue;
    if (mentioned(name)) clue.sort = Clue::Sort::Setting;
    clues.push_back({'$' + name, clue});
  }
  std::sort(clues.begin(), clues.end(), [](const auto& a, const auto& b) {
    return std::tie(a.clue.sort, a.name) < std::tie(b.clue.sort, b.name);
  });
  clues.resize(std::min(clues.size(), kMostVariables));
  return clues;
}

}  // namespace evenkeel
