#include "learn/reading/invocations.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <unordered_map>
#include <utility>

#include "base/domain/text.h"
#include "learn/reading/launchers.h"
#include "learn/reading/shell_script.h"

namespace evenkeel {
namespace {

using Role = Invocation::Role;

constexpr int kDeepestShell = 4;
constexpr std::string_view kScriptEndings = ".py .sh .bash .R .r .pl .jl .js .mjs .rb .lua .php .jar";
constexpr std::string_view kHousekeeping =
    "cd pushd popd export set unset source . : [ [[ test true false echo printf read for case function local "
    "declare readonly shift exit return wait trap umask ulimit module ml conda mamba micromamba activate "
    "deactivate mkdir mktemp rmdir ln mv rm touch chmod basename dirname realpath readlink date pwd hostname "
    "nproc ls nvidia-smi";
constexpr std::string_view kHelpers =
    "cat zcat tee grep egrep sed awk cut tr paste head tail wc uniq sort find cp sleep gzip gunzip bgzip "
    "pigz";

Role roleOf(std::string_view program) {
  static const auto kRoles = [] {
    std::unordered_map<std::string, Role> roles{{"", Role::Housekeeping}};
    for (const std::string& name : split(kHousekeeping, ' ')) roles[name] = Role::Housekeeping;
    for (const std::string& name : split(kHelpers, ' ')) roles[name] = Role::Helper;
    return roles;
  }();
  const auto found = kRoles.find(std::string(program));
  return found == kRoles.end() ? Role::Work : found->second;
}

/// What a launcher takes before the program, such as "10m", "0-3,8" or "0xff", but not "7z" or "2mm".
bool isLauncherSetting(std::string_view word) {
  const std::size_t end = word.find_first_not_of("0123456789.,-");
  return !word.empty() && std::isdigit(static_cast<unsigned char>(word[0])) != 0 &&
         (end == std::string_view::npos || isListed(word.substr(end), "s m h d") || word.starts_with("0x"));
}

bool isInterpreter(std::string_view word) {
  const Launcher* launcher = launcherNamed(word);
  return launcher != nullptr &&
         (launcher->sort == Launcher::Sort::Interpreter || launcher->sort == Launcher::Sort::Shell);
}

/// Moves an invocation's `program` past everything that only leads up to it.
class Unwrapper {
 public:
  explicit Unwrapper(Invocation& invocation) : invocation_(invocation), words_(invocation.words) {}

  /// Returns the place of a word that is itself a script for a shell.
  std::optional<std::size_t> unwrap() {
    std::size_t& at = invocation_.program;
    while (at < words_.size() && isAssignment(words_[at])) ++at;
    while (at < words_.size()) {
      const Launcher* launcher = launcherNamed(words_[at]);
      const std::size_t next = launcher != nullptr ? launchedBy(*launcher, at) : launchedByStranger(at);
      if (next >= words_.size()) break;
      const bool spaced = words_[next].find_first_of(" \n") != std::string::npos;
      const bool code = launcher != nullptr &&
                        (hasCodeOption(*launcher, next) || (spaced && !looksLikeScript(words_[next])));
      if (code && launcher->sort != Launcher::Sort::Interpreter) return at = next;
      if (code) {
        std::swap(words_[at + 1], words_[next]);
        invocation_.inlineCode = true;
        break;
      }
      invocation_.module = words_[next - 1] == "-m";
      at = next;
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] bool hasCodeOption(const Launcher& launcher, std::size_t at) const {
    const std::string& before = words_[at - 1];
    if (launcher.sort != Launcher::Sort::Shell) return !before.empty() && isListed(before, launcher.running);
    return isOption(before) && before[1] != '-' && before.find('c') != std::string::npos;
  }

  [[nodiscard]] std::size_t afterOptions(const Launcher& launcher, std::size_t at) const {
    for (; at < words_.size() && !hasCodeOption(launcher, at); ++at) {
      const std::string& word = words_[at];
      if (!isOption(word) && word != "-" && !isAssignment(word) && !isLauncherSetting(word)) break;
      // An option that the table gets wrong must not swallow the program.
      if (isOption(word) && word != "--" && launcher.takesValue(word) && at + 2 < words_.size() &&
          (!launcher.valued.empty() || !(looksLikeScript(words_[at + 1]) || isInterpreter(words_[at + 1]))))
        ++at;
    }
    return at;
  }

  /// These two return the end of the words if nothing is launched.
  [[nodiscard]] std::size_t launchedBy(const Launcher& launcher, std::size_t at) const {
    at = afterOptions(launcher, at + 1);
    if (!launcher.verbs.empty()) {
      if (at == words_.size() || !isListed(words_[at], launcher.verbs)) return words_.size();
      at = afterOptions(launcher, at + 1);
    }
    if (launcher.sort != Launcher::Sort::Container || at + 1 >= words_.size()) return at;
    // An image with an entry point of its own is the program.
    const std::string& next = words_[at + 1];
    const bool argument =
        isOption(next) || isLauncherSetting(next) ||
        !(endingOf(next).empty() || looksLikeScript(next) || launcherNamed(next) != nullptr);
    return argument ? at : at + 1;
  }

  /// A program that is given an interpreter with its script, or told to run a script, is a launcher too.
  [[nodiscard]] std::size_t launchedByStranger(std::size_t at) const {
    constexpr std::size_t kFarthest = 24;
    if (roleOf(words_[at]) != Role::Work) return words_.size();
    bool told = words_[at].starts_with('$');
    for (std::size_t next = at + 1; next < std::min(words_.size(), at + kFarthest); ++next) {
      const std::string& word = words_[next];
      if (word == "run" || word == "exec" || word == "launch") told = told || next == at + 1;
      if (!looksLikeScript(word)) continue;
      std::size_t before = next - 1;
      while (before > at && isOption(words_[before])) --before;
      if (before > at && isInterpreter(words_[before])) return before;
      return told ? next : words_.size();
    }
    return words_.size();
  }

  Invocation& invocation_;
  std::vector<std::string>& words_;
};

std::string folderAfter(const Invocation& change) {
  const auto arguments = change.arguments();
  const auto target = std::find_if_not(arguments.begin(), arguments.end(), isOption);
  if (target == arguments.end() || target->empty() || *target == "-") return {};
  return pathOf(change, *target) + (target->ends_with('/') ? "" : "/");
}

void addInvocations(std::string_view script, std::string folder, int depth, std::vector<Invocation>& all) {
  constexpr std::size_t kLongestFolder = 4096;
  for (SimpleCommand& command : simpleCommandsOf(script)) {
    Invocation& invocation =
        all.emplace_back(Invocation{.words = std::move(command.words), .folder = folder});
    if (const auto inner = Unwrapper(invocation).unwrap(); inner && depth < kDeepestShell) {
      invocation.role = Role::Housekeeping;
      addInvocations(std::exchange(invocation.words[*inner], {}), folder, depth + 1, all);
      continue;
    }
    invocation.role = roleOf(invocation.name());
    if (invocation.name() == "cd" && !command.substituted)
      folder = folderAfter(invocation).substr(0, kLongestFolder);
  }
}

}  // namespace

std::vector<Invocation> invocationsOf(std::string_view command) {
  std::vector<Invocation> all;
  addInvocations(command, {}, 0, all);
  Role highest = Role::Housekeeping;
  for (const Invocation& invocation : all) highest = std::max(highest, invocation.role);
  for (Invocation& invocation : all) {
    invocation.builtIn = invocation.role != Role::Work;
    if (invocation.role == highest) invocation.role = Role::Work;
  }
  return all;
}

bool isOption(std::string_view word) { return word.size() > 1 && word[0] == '-'; }

std::string pathOf(const Invocation& invocation, std::string_view word) {
  const bool anchored = word.starts_with('/') || word.starts_with('~') || word.starts_with('$');
  return anchored ? std::string(word) : invocation.folder + std::string(word);
}

bool isAssignment(std::string_view word) {
  const auto* end = std::find_if(word.begin(), word.end(), [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '_';
  });
  return end != word.begin() && end != word.end() && *end == '=';
}

bool looksLikeScript(std::string_view word) {
  const std::string_view ending = endingOf(word);
  return ending.size() > 1 && isListed(ending, kScriptEndings) && word.find('=') == std::string_view::npos;
}

std::string_view endingOf(std::string_view path) {
  const std::size_t dot = path.find_last_of("./");
  return dot == std::string_view::npos || path[dot] == '/' ? std::string_view() : path.substr(dot);
}

}  // namespace evenkeel
