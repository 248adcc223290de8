#include "record/tables/joblog.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/domain/device.h"
#include "base/domain/error.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"

namespace evenkeel {
namespace {

enum Field : std::size_t {
  Sequence,
  Host,
  Start,
  RunTime,
  Sent,
  Received,
  ExitValue,
  Signal,
  CommandLine,
  FieldCount
};

std::optional<JoblogEntry> parseRow(const std::string& line) {
  std::vector<std::string> fields = split(line, '\t');
  if (fields.size() < FieldCount) return std::nullopt;
  // Under some locales GNU parallel writes decimal commas.
  std::replace(fields[RunTime].begin(), fields[RunTime].end(), ',', '.');
  const auto elapsed = toNumber(trimmed(fields[RunTime]));
  const auto exitValue = toNumber(trimmed(fields[ExitValue]));
  const auto signal = toNumber(trimmed(fields[Signal]));
  const auto sequence = toNumber(trimmed(fields[Sequence]));
  if (!sequence || !elapsed || *elapsed < 0 || !exitValue || !signal) return std::nullopt;
  std::string command = join({fields.begin() + CommandLine, fields.end()}, "\t");
  std::replace(command.begin(), command.end(), '\0', '\n');
  return JoblogEntry{
      fields[Host],
      Seconds{*elapsed},
      *exitValue == 0 && *signal == 0,
      std::string(trimmed(command)),
      static_cast<std::uint32_t>(std::clamp(*sequence, 0.0, 4e9)),
      {static_cast<std::uint64_t>(std::clamp(toNumber(trimmed(fields[Sent])).value_or(0), 0.0, 1e18))}};
}

}  // namespace

std::string joblogRow(const JobSpec& job, std::string_view device, Instant started,
                      const AttemptResult& result, std::string command) {
  std::replace(command.begin(), command.end(), '\n', '\0');
  const bool timedOut = result.outcome == Outcome::TimedOut;
  const std::string machine = machineOf(device);
  return fmt::format("{}\t{}\t{:.3f}\t{:10.3f}\t{}\t{}\t{}\t{}\t{}\n", job.sequence,
                     machine.empty() ? ":" : machine, started.time_since_epoch().count(),
                     result.elapsed.count(), job.inputSize().value, result.stdoutSize.value,
                     timedOut ? -1 : result.exitCode, result.signal, command);
}

bool looksLikeJoblog(std::string_view text) {
  const std::string head = withoutByteOrderMark(std::string(text.substr(0, 4096)));
  const std::string_view start = trimmed(head);
  return lowerCased(start).starts_with("seq\thost\t") ||
         parseRow(std::string(start.substr(0, start.find('\n'))));
}

std::vector<JoblogEntry> parseJoblog(std::string text, const std::string& name) {
  text = withoutByteOrderMark(std::move(text));
  const std::vector<std::string> lines = split(text, text.find('\n') == std::string::npos ? '\r' : '\n');
  std::vector<JoblogEntry> entries;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (trimmed(lines[i]).empty() || lowerCased(lines[i].substr(0, 4)) == "seq\t") continue;
    auto entry = parseRow(lines[i]);
    // A crash may have cut a row short; its job then counts as not run.
    const std::vector<std::string> fields = split(lines[i], '\t');
    if (!entry && i > 0 && fields.size() < FieldCount && toNumber(fields[Sequence])) continue;
    if (!entry)
      throw Error(
          fmt::format("{}, line {}: this is not a row of a joblog, which has nine fields between tabs, with "
                      "numbers for the time and status",
                      printable(name), i + 1));
    entries.push_back(std::move(*entry));
  }
  return entries;
}

}  // namespace evenkeel
