#include "client/inspect/clues.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "learn/reading/amounts.h"

namespace evenkeel {
namespace {

constexpr std::size_t kMostSettings = 256;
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

/// By its last word, as "max_token_length" is none.
bool suggestsSecret(std::string_view name) {
  const std::string lower = lowerCased(name);
  return lower.find("passw") != std::string::npos || lower.find("secret") != std::string::npos ||
         isListed(wordsOf(name).back(),
                  "pw pwd pass passphrase passcode pin otp cvv token key apikey auth account card phone");
}

bool onlyIdentifies(std::string_view name) {
  constexpr std::string_view kWords =
      "id pid ppid uid gid port seed version timestamp epochseconds date shlvl columns lines windowid xdg "
      "slurm "
      "pbs evenkeel parallel devices session fd";
  const std::vector<std::string> words = wordsOf(name);
  return name.starts_with("HIST") || std::any_of(words.begin(), words.end(), [&](const std::string& word) {
           return isListed(word, kWords);
         });
}

/// A number keeps four digits: enough for a time, and too few for a secret. And 40, 40.0 and 4_0 are one
/// value.
Clue clueOf(Clue::Sort sort, std::string_view name, std::string_view value) {
  std::string digits(value);
  std::erase(digits, '_');
  const std::optional<double> amount = amountIn(digits);
  const std::string rounded = amount ? fmt::format("{:.4g}", *amount) : "";
  return {sort, clueKey(name), clueKey(amount ? rounded : value), toNumber(rounded)};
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
