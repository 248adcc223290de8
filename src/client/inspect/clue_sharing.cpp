#include "client/inspect/clue_sharing.h"

#include <unordered_map>

namespace evenkeel {
namespace {

Key identityOf(const Clue& clue) { return mix(mix(clue.name, clue.value), static_cast<Key>(clue.sort)); }

template <class Visit>
void forEachClue(const ClueSharing::Files& files, const Visit& visit) {
  for (const std::vector<NamedClue>* file : files) {
    for (const NamedClue& named : *file) visit(named);
  }
}

}  // namespace

void ClueSharing::addCommand(const Files& files) {
  groupOfCommand_.push_back(groups_.try_emplace(files, groups_.size()).first->second);
}

std::vector<NamedClue> ClueSharing::divide(std::span<Command* const> commands) const {
  // For each clue, how many groups from the first on have it.
  std::unordered_map<Key, std::size_t> streaks;
  std::size_t passed = 0;
  for (const auto& [files, group] : groups_) {
    forEachClue(files, [&](const NamedClue& named) {
      const auto streak = passed == 0 ? streaks.try_emplace(identityOf(named.clue)).first
                                      : streaks.find(identityOf(named.clue));
      if (streak != streaks.end() && streak->second == passed) ++streak->second;
    });
    ++passed;
  }
  std::erase_if(streaks, [&](const auto& streak) { return streak.second < groups_.size(); });

  std::vector<NamedClue> shared;
  std::vector<std::vector<Clue>> own(groups_.size());
  for (const auto& entry : groups_) {
    forEachClue(entry.first, [&](const NamedClue& named) {
      if (!streaks.contains(identityOf(named.clue)))
        own[entry.second].push_back(named.clue);
      else if (entry.second == 0)
        shared.push_back(named);
    });
  }
  for (std::size_t at = 0; at < commands.size(); ++at) commands[at]->clues = own[groupOfCommand_[at]];
  return shared;
}

}  // namespace evenkeel
