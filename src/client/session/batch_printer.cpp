#include "client/session/batch_printer.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "client/session/console.h"
#include "record/tables/joblog.h"

namespace evenkeel {

using Flow = PrintOptions::Flow;

BatchPrinter::BatchPrinter(Client& client, const BatchRecord& batch, PrintOptions options,
                           std::function<void()> beforeWriting)
    : client_(client),
      batch_(batch.id),
      keepsOrder_(batch.spec.keepOrder && options.flow != Flow::Raw),
      tagged_(batch.spec.tagged && options.flow != Flow::Raw),
      options_(std::move(options)),
      beforeWriting_(std::move(beforeWriting)) {
  if (!options_.streamedJoblog) return;
  joblog_ = *options_.streamedJoblog == "-" ? Descriptor(::dup(STDOUT_FILENO))
                                            : openFile(*options_.streamedJoblog, O_WRONLY | O_APPEND);
  writeFully(joblog_.get(), kJoblogHeader);
}

OutputStyle BatchPrinter::styleOf(const JobRecord& job) const {
  return {.tag = tagged_ ? std::optional(job.spec.tag) : std::nullopt,
          .echoesCommand = options_.echoesCommands,
          .wholeLines = options_.flow == Flow::Lines,
          .beforeWriting = beforeWriting_};
}

void BatchPrinter::announce(const JobRecord& job) {
  const AttemptRecord& attempt = job.attempts.back();
  if (!options_.announcesStarts || std::exchange(announced_[job.id.number], attempt.id) == attempt.id) return;
  beforeWriting_();
  writeFully(STDERR_FILENO, job.commandOf(attempt) + '\n');
}

void BatchPrinter::catchUp(const JobRecord& job, const AttemptRecord& attempt) {
  JobOutput& output = begun_.try_emplace(job.id.number, client_, styleOf(job)).first->second;
  // Under -u nothing is held back, not even a try that came and went between two looks.
  if (options_.flow == Flow::Raw && job.failures > 0 && output.shown() != attempt.id) {
    for (const AttemptRecord& earlier : client_.records().job(job.id).attempts) {
      if (earlier.id > output.shown() && earlier.id < attempt.id) output.catchUp(job, earlier);
    }
  }
  if (!output.catchUp(job, attempt) || job.failures > 0) return;
  beforeWriting_();
  tell(fmt::format("job {} has started again on {}, so some of its output comes twice", toString(job.id),
                   attempt.devices[0]));
}

void BatchPrinter::printRunning() {
  for (const JobRecord& job : client_.records().runningJobs(batch_)) {
    announce(job);
    if (options_.flow != Flow::Grouped && (!keepsOrder_ || job.id.number == printed_ + 1))
      catchUp(job, job.attempts.back());
  }
}

void BatchPrinter::printJob(const JobRecord& job, bool persists) {
  if (interruption() != 0 && !persists) throw OutputAbandoned{interruption()};
  const AttemptRecord& attempt = job.attempts.back();
  const AttemptResult result = attempt.result.value_or(AttemptResult{});
  announce(job);
  if (options_.results != nullptr) {
    options_.results->save(client_, job, styleOf(job));
  } else if (result.stdoutSize + result.stderrSize > Bytes{} || !attempt.follows.empty() ||
             options_.echoesCommands || live()) {
    catchUp(job, attempt);
  }
  begun_.erase(job.id.number);
  announced_.erase(job.id.number);
  ++shown_;
  if (!joblog_) return;
  beforeWriting_();
  writeFully(joblog_.get(),
             joblogRow(job.spec, attempt.devices.at(0), attempt.startDate, result, job.commandOf(attempt)));
}

void BatchPrinter::printEnded(std::uint32_t jobs, bool persists) {
  Records& records = client_.records();
  for (std::vector<JobRecord> page; !keepsOrder_ && !(page = records.results(batch_, printed_)).empty();) {
    for (const JobRecord& job : page) {
      printJob(job, persists);
      ++printed_;
    }
  }
  // The pages grow, as mostly the very next job has not ended yet.
  for (std::size_t size = 4; keepsOrder_ && printed_ < jobs; size = std::min<std::size_t>(size * 4, 1024)) {
    const std::vector<JobRecord> page = records.jobsFrom({batch_, printed_ + 1}, size);
    if (page.empty()) return;
    for (const JobRecord& job : page) {
      if (!hasEnded(job.state)) return;
      if (job.state != JobState::Cancelled && !job.attempts.empty()) printJob(job, persists);
      finish();
      ++printed_;
    }
  }
}

void BatchPrinter::finish() {
  for (auto& [number, output] : begun_) output.finish();
  begun_.clear();
}

}  // namespace evenkeel
