#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/domain/attempt.h"
#include "base/domain/job.h"

/// GNU parallel's --joblog format.
namespace evenkeel {

inline constexpr std::string_view kJoblogHeader =
    "Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand\n";

std::string joblogRow(const JobSpec& job, std::string_view device, Instant started,
                      const AttemptResult& result, std::string command);

struct JoblogEntry {
  std::string host;
  Seconds elapsed{};
  bool succeeded = false;
  std::string command;
  std::uint32_t sequence = 0;
  Bytes sent;
};

bool looksLikeJoblog(std::string_view text);
/// Throws an Error that names the line.
std::vector<JoblogEntry> parseJoblog(std::string text, const std::string& name);

}  // namespace evenkeel
