#include "client/session/likely_mistakes.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <unordered_set>

#include "base/domain/text.h"
#include "client/session/batch_options.h"
#include "client/session/console.h"
#include "client/session/list_options.h"

namespace evenkeel {
namespace {

void warnOfWords(const std::vector<std::string>& words) {
  const std::vector<Option> options = batchOptions();
  bool amongInputs = false;
  for (const std::string& word : words) {
    if (Separators()(word)) {
      amongInputs = true;
    } else if (word == "::" || word.starts_with(":::") || word.ends_with(":::")) {
      return tell(fmt::format("'{}' is taken as a plain word; a list starts with ::: between spaces",
                              printable(word, 40)));
    } else if (amongInputs && word.starts_with("--") &&
               std::any_of(options.begin(), options.end(), [&](const Option& option) {
                 return !option.refused() && isListed(word.substr(2), option.names);
               })) {
      return tell(fmt::format("'{}' is taken as an input; Evenkeel's options go before the command", word));
    }
  }
}

/// As under cron, where standard input is /dev/null.
bool hadNothingToRead(const Arguments& arguments) {
  struct stat input {};
  return readsStandardInput(arguments) && ::fstat(STDIN_FILENO, &input) == 0 && S_ISCHR(input.st_mode);
}

void warnOfSharedOutput(const NewBatch& batch) {
  std::unordered_set<std::string_view> seen;
  std::unordered_set<std::string_view> folders(batch.outputFolders.begin(), batch.outputFolders.end());
  for (const JobSpec& job : batch.jobs) {
    if (!job.staged) return;
    for (const std::string& output : job.staged->outputs) {
      if (seen.insert(output).second || !folders.insert(output).second) continue;
      if (std::error_code absent; std::filesystem::is_directory(output, absent)) continue;
      return tell(fmt::format(
          "the output {} is named more than once; unless it is a folder, each that comes back replaces it",
          printable(output, 200)));
    }
  }
}

}  // namespace

void warnOfLikelyMistakes(const Arguments& arguments, const NewBatch& batch, bool noInput) {
  if (arguments.lastOf("once arg-sep arg-file-sep").empty()) warnOfWords(arguments.words());
  if (arguments.has("once") && std::any_of(arguments.words().begin(), arguments.words().end(), Separators()))
    tell("under --once, ::: is a plain word");
  warnOfSharedOutput(batch);
  if (noInput && !arguments.has("open") && hadNothingToRead(arguments))
    tell(
        "no inputs were given after ::: or on standard input, so nothing runs. --once runs the command as it "
        "is");
}

}  // namespace evenkeel
