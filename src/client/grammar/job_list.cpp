#include "client/grammar/job_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/domain/error.h"
#include "base/domain/limits.h"
#include "base/domain/quantities.h"
#include "base/domain/shell_words.h"
#include "base/domain/text.h"

namespace evenkeel {
namespace {

void checkTotalSize(double bytes) {
  if (bytes <= static_cast<double>(limits::kBatchBytes)) return;
  throw Error(fmt::format("the commands come to more than the limit of {} a batch",
                          toString(Bytes{limits::kBatchBytes})));
}

void checkSize(const Command& command, std::uint32_t sequence) {
  if (command.text.size() <= limits::kCommandBytes) return;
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

JobExpander::JobExpander(const std::vector<std::string>& words, JobListOptions options)
    : options_(std::move(options)), sequence_(options_.firstSequence) {
  refuseSubstitutions(words);
  const auto firstSource =
      options_.once ? words.end() : std::find_if(words.begin(), words.end(), Sources::isSeparator);
  commandWords_.assign(words.begin(), firstSource);
  if (options_.once) return;
  const Sources& sources = sources_.emplace(std::vector(firstSource, words.end()), options_.input);
  const bool repeats = options_.recordsPerJob.has_value();
  command_.emplace(commandWords_, TemplateOptions{options_.quoteWords, repeats, sources.names()});
  for (const std::string& variant : options_.variants)
    variants_.emplace_back(std::vector{variant}, TemplateOptions{false, repeats, sources.names()});
  for (const std::string& pattern : options_.patterns)
    patterns_.emplace_back(std::vector{pattern}, TemplateOptions{.names = sources.names(), .path = true});
}

std::vector<JobSpec> JobExpander::first(std::size_t most) {
  const auto refuse = [](const std::string& fault) { throw Error(fault); };
  if (sources_) return streams() ? next(most, {}, refuse) : expand(refuse);
  if (trimmed(join(commandWords_, "")).empty()) throw Error("--once needs a command");
  std::vector<std::string> words = commandWords_;
  for (std::string& word : words) word = options_.quoteWords ? shellQuoted(word) : word;
  JobSpec job{.command = {options_.quoteWords ? join(words, " ") : commandOfWords(words)},
              .sequence = sequence_};
  checkSize(job.command, sequence_);
  for (const std::string& variant : options_.variants)
    checkSize(job.variants.emplace_back(Command{variant}), sequence_);
  if (!options_.patterns.empty()) options_.takeValues(job, options_.patterns);
  return {job};
}

std::vector<JobSpec> JobExpander::next(std::size_t most, Seconds patience, const BadInput& bad) {
  sources_.value().advance(most, patience, bad);
  return expand(bad);
}

std::optional<JobSpec> JobExpander::jobOf(const std::vector<std::string>& arguments,
                                          std::uint32_t sequence) const {
  if (sequence == options_.firstSequence && options_.warn && !options_.recordsPerJob &&
      command_->highestPosition() > arguments.size())
    options_.warn(fmt::format("the first job has {}, so {{{}}} is empty", counted(arguments.size(), "input"),
                              command_->highestPosition()));
  JobSpec job{.command = {command_->expand(arguments, sequence)}, .sequence = sequence};
  // A blank line in a list of commands is no job.
  if (trimmed(job.command.text).empty()) return std::nullopt;
  checkSize(job.command, sequence);
  for (const CommandTemplate& variant : variants_)
    checkSize(job.variants.emplace_back(Command{variant.expand(arguments, sequence)}), sequence);
  for (const std::string& argument : arguments) job.arguments.append(argument) += '\0';
  if (options_.tagged) job.tag = join(arguments, " ");
  std::vector<std::string> values;
  values.reserve(patterns_.size());
  for (const CommandTemplate& pattern : patterns_) values.push_back(pattern.expand(arguments, sequence));
  if (!values.empty()) options_.takeValues(job, values);
  return job;
}

std::vector<JobSpec> JobExpander::expand(const BadInput& bad) {
  const Sources& sources = sources_.value();
  const auto perJob = static_cast<std::size_t>(std::max(options_.recordsPerJob.value_or(1), 1));
  const double jobCount = std::ceil(sources.count() / static_cast<double>(perJob));
  if (jobCount > limits::kJobsPerBatch) {
    throw Error(fmt::format(
        "that would be {} jobs, and the limit is {} a batch",
        jobCount < 1e18 ? withThousands(static_cast<std::size_t>(jobCount)) : fmt::format("{:.1e}", jobCount),
        withThousands(limits::kJobsPerBatch)));
  }
  if (!streams())
    checkTotalSize(
        std::max(sources.count(), jobCount * static_cast<double>(join(commandWords_, " ").size())));

  std::vector<JobSpec> jobs;
  jobs.reserve(static_cast<std::size_t>(jobCount));
  std::size_t bytes = 0;
  const auto finishJob = [&] {
    records_ = 0;
    try {
      if (auto job = jobOf(arguments_, sequence_++)) {
        bytes += job->command.text.size() + job->command.features.size();
        for (const Command& variant : job->variants) bytes += variant.text.size();
        jobs.push_back(std::move(*job));
      }
    } catch (const Error& failure) {
      bad(failure.what());
    }
    arguments_.clear();
    checkTotalSize(static_cast<double>(bytes));
  };
  const auto records = static_cast<std::size_t>(sources.count());
  for (std::size_t record = 0; record < records; ++record) {
    if (options_.recordsPerJob != 0) sources.appendRecord(record, arguments_);
    if (++records_ == perJob) finishJob();
  }
  if (records_ > 0 && ended()) finishJob();
  return jobs;
}

}  // namespace evenkeel
