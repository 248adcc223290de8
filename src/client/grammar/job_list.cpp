#include "client/grammar/job_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/domain/error.h"
#include "base/domain/limits.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "client/grammar/command_template.h"

namespace evenkeel {
namespace {

void checkTotalSize(double bytes) {
  if (bytes <= static_cast<double>(limits::kBatchBytes)) return;
  throw Error(fmt::format("the commands come to more than the limit of {} a batch",
                          toString(Bytes{limits::kBatchBytes})));
}

std::size_t checkedSize(const Command& command, std::uint32_t sequence) {
  if (command.text.size() <= limits::kCommandBytes) return command.text.size();
  throw Error(fmt::format("the command of job {} has {} bytes, and the limit is {}", sequence,
                          withThousands(command.text.size()), withThousands(limits::kCommandBytes)));
}

/// Only this process has the pipe that a shell's <(...) stands for. As a list of arguments it is read here.
void refuseSubstitutions(const std::vector<std::string>& words) {
  bool readHere = false;
  for (const std::string& word : words) {
    if (Sources::isSeparator(word)) readHere = word.starts_with("::::");
    if (readHere || !word.starts_with("/dev/fd/") || toNumber(word.substr(8)).value_or(0) < 3) continue;
    throw Error(
        fmt::format("jobs cannot open {}, which only this command has; use a file, or quote the <(...) so "
                    "that the job runs it",
                    word));
  }
}

}  // namespace

std::vector<JobSpec> expandJobs(const std::vector<std::string>& words, const JobListOptions& options) {
  const auto firstSource = std::find_if(words.begin(), words.end(), Sources::isSeparator);
  const std::vector<std::string> commandWords(words.begin(), firstSource);
  refuseSubstitutions(words);
  const Sources sources({firstSource, words.end()}, options.input);
  const auto perJob = static_cast<std::size_t>(std::max(options.recordsPerJob.value_or(1), 1));
  const double jobCount = std::ceil(sources.count() / static_cast<double>(perJob));
  if (jobCount > limits::kJobsPerBatch) {
    throw Error(fmt::format(
        "that would be {} jobs, and the limit is {} a batch",
        jobCount < 1e18 ? withThousands(static_cast<std::size_t>(jobCount)) : fmt::format("{:.1e}", jobCount),
        withThousands(limits::kJobsPerBatch)));
  }
  checkTotalSize(std::max(sources.count(), jobCount * static_cast<double>(join(commandWords, " ").size())));

  const CommandTemplate command(commandWords,
                                {options.quoteWords, options.recordsPerJob.has_value(), sources.names()});
  std::vector<CommandTemplate> variants;
  for (const std::string& variant : options.variants) {
    variants.emplace_back(std::vector{variant},
                          TemplateOptions{false, options.recordsPerJob.has_value(), sources.names()});
  }
  std::vector<CommandTemplate> patterns;
  patterns.reserve(options.paths.size());
  for (const std::string& path : options.paths)
    patterns.emplace_back(std::vector{path}, TemplateOptions{.names = sources.names(), .path = true});

  std::vector<JobSpec> jobs;
  jobs.reserve(static_cast<std::size_t>(jobCount));
  std::vector<std::string> arguments;
  std::size_t bytes = 0;
  const auto records = static_cast<std::size_t>(sources.count());
  for (std::size_t first = 0; first < records; first += perJob) {
    arguments.clear();
    for (std::size_t record = first; record < std::min(first + perJob, records) && options.recordsPerJob != 0;
         ++record) {
      sources.appendRecord(record, arguments);
    }
    if (first == 0 && options.warn && !options.recordsPerJob && command.highestPosition() > arguments.size())
      options.warn(fmt::format("the first job has {}, so {{{}}} is empty", counted(arguments.size(), "input"),
                               command.highestPosition()));
    const auto sequence = static_cast<std::uint32_t>(first / perJob + 1);
    JobSpec job{.command = {command.expand(arguments, sequence)}, .sequence = sequence};
    // A blank line in a list of commands is no job.
    if (trimmed(job.command.text).empty()) continue;
    bytes += checkedSize(job.command, sequence);
    for (const CommandTemplate& variant : variants)
      bytes += checkedSize(job.variants.emplace_back(Command{variant.expand(arguments, sequence)}), sequence);
    if (options.tagged) job.tag = join(arguments, " ");
    std::vector<std::string> paths;
    paths.reserve(patterns.size());
    for (const CommandTemplate& pattern : patterns) paths.push_back(pattern.expand(arguments, sequence));
    if (!paths.empty()) options.takePaths(job, paths);
    bytes += job.command.features.size();
    checkTotalSize(static_cast<double>(bytes));
    jobs.push_back(std::move(job));
  }
  return jobs;
}

}  // namespace evenkeel
