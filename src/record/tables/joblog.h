#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/domain/attempt.h"
#include "base/domain/job.h"

/// GNU parallel's --joblog format.
namespace evenkeel {

inline constexpr std::string_view kJoblogHeader =
    "Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand\n";

std::string joblogRow(std::uint32_t sequence, std::string_view device, Instant started,
                      const AttemptResult& result, std::string command);

struct JoblogEntry {
  std::string host;
  Seconds elapsed{};
  bool succeeded = false;
  std::string command;
};

bool looksLikeJoblog(std::string_view text);
/// Throws an Error that names the line.
std::vector<JoblogEntry> parseJoblog(std::string text, const std::string& name);

/// The commands that a log shows as finished; with `rerunFailed`, only as succeeded.
class FinishedCommands {
 public:
  FinishedCommands(const std::vector<JoblogEntry>& log, bool rerunFailed);
  /// Whether the job is one of them. Each counts once, as a list may hold the same command several times.
  bool take(const JobSpec& job);

 private:
  std::unordered_map<std::string, std::size_t> counts_;
};

}  // namespace evenkeel
