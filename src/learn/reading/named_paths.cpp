#include "learn/reading/named_paths.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/domain/job.h"
#include "base/domain/text.h"

namespace evenkeel {
namespace {

constexpr std::size_t kMostPaths = 4096;
constexpr std::size_t kLongestPath = 4096;

/// An output is there when a command is run again, and a folder of them grows.
bool namesOutput(std::string_view option) {
  const std::string name = lowerCased(option.substr(std::min(option.find_first_not_of('-'), option.size())));
  return name == "o" || name == "of" || name.starts_with("out") || name.starts_with("tmp") ||
         name.starts_with("temp-") || name.starts_with("temp_") || name.starts_with("save") ||
         isListed(name, "log logdir log-dir log_dir logfile log-file log_file cache-dir cache_dir");
}

class PathFinder {
 public:
  explicit PathFinder(const std::vector<Invocation>& invocations) : invocations_(invocations) {}

  std::vector<NamedPath> find() {
    for (invocation_ = 0; invocation_ < invocations_.size(); ++invocation_) {
      const Invocation& invocation = invocations_[invocation_];
      if (invocation.role == Invocation::Role::Housekeeping &&
          isListed(invocation.name(), "cd pushd mkdir rm rmdir touch chmod source . [ [[ test"))
        continue;
      for (word_ = 0; word_ < invocation.words.size(); ++word_) readWord(invocation);
    }
    dropPatternsOfNamedFiles();
    return std::move(paths_);
  }

 private:
  void dropPatternsOfNamedFiles() {
    constexpr std::size_t kMostPatterns = 16;
    std::size_t patterns = 0;
    for (NamedPath& pattern : paths_) {
      const auto matches = [&](const NamedPath& file) {
        return !isPattern(file.path) && ::fnmatch(pattern.path.c_str(), file.path.c_str(), FNM_PATHNAME) == 0;
      };
      if (isPattern(pattern.path) &&
          (++patterns > kMostPatterns || std::any_of(paths_.begin(), paths_.end(), matches)))
        pattern.path.clear();
    }
    std::erase_if(paths_, [](const NamedPath& named) { return named.path.empty(); });
  }

  void readWord(const Invocation& invocation) {
    std::string_view word = invocation.words[word_];
    // Before the program there are images and environments, which are not what it works on.
    if (word_ <= invocation.program && !(word_ < invocation.program && isAssignment(word))) return;
    const std::string_view before = word_ > 0 ? invocation.words[word_ - 1] : std::string_view();
    if (isOption(before) && before.find('=') == std::string_view::npos && namesOutput(before)) return;
    if (const std::size_t equals = word.find('='); equals != std::string_view::npos) {
      if (namesOutput(word.substr(0, equals)) || word.substr(0, equals).ends_with("PATH")) return;
      // A folder may be named like "year=2020".
      if (word.find('/') != std::string_view::npos) add(invocation, word);
      word.remove_prefix(equals + 1);
    }
    add(invocation, word);
    constexpr std::string_view kSeparators = " ,:@'\"()[]\n";
    if (word.find_first_of(kSeparators) == std::string_view::npos || isOption(word)) return;
    while (!word.empty()) {
      const std::string_view part = word.substr(0, word.find_first_of(kSeparators));
      if (part.size() > 1 && part.find_first_of("./") != std::string_view::npos && !isPattern(part))
        add(invocation, part);
      word.remove_prefix(std::min(part.size() + 1, word.size()));
    }
  }

  void add(const Invocation& invocation, std::string_view word) {
    if (word.empty() || word[0] == '-' || word.size() > kLongestPath || paths_.size() == kMostPaths ||
        word.find(kSlotMarker) != std::string_view::npos)
      return;
    const bool ownFolder =
        invocation.folder.empty() && word.find_first_not_of("./") == std::string_view::npos;
    const bool strayPattern =
        isPattern(word) && (invocation.role == Invocation::Role::Housekeeping || invocation.name() == "find");
    if (!ownFolder && !strayPattern && word != "/")
      paths_.push_back({invocation_, word_, pathOf(invocation, word)});
  }

  const std::vector<Invocation>& invocations_;
  std::size_t invocation_ = 0;
  std::size_t word_ = 0;
  std::vector<NamedPath> paths_;
};

}  // namespace

std::vector<NamedPath> namedPaths(const std::vector<Invocation>& invocations) {
  return PathFinder(invocations).find();
}

bool isPattern(std::string_view path) { return path.find_first_of("*?") != std::string_view::npos; }

}  // namespace evenkeel
