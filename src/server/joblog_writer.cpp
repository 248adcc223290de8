#include "server/joblog_writer.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/system/files.h"
#include "record/tables/joblog.h"

namespace evenkeel {

void JoblogWriter::follow(const BatchRecord& batch) {
  if (batch.spec.joblog.empty()) return;
  const std::string text = tryReadFile(batch.spec.joblog).value_or("");
  const std::string_view own =
      std::string_view(text).substr(std::min<std::size_t>(batch.joblogOffset.value, text.size()));
  const auto rows = static_cast<std::size_t>(std::count(own.begin(), own.end(), '\n'));
  logs_[batch.id] = {batch.spec.joblog,
                     std::min(batch.resultsBeforeJoblog + rows, records_.resultCount(batch.id))};
  behind_.insert(batch.id);
}

std::optional<BatchId> JoblogWriter::writerOf(const std::string& path) const {
  for (const auto& [batch, log] : logs_) {
    if (log.path == path && !log.ended) return batch;
  }
  return std::nullopt;
}

void JoblogWriter::noteResult(BatchId batch) {
  if (logs_.contains(batch)) behind_.insert(batch);
}

void JoblogWriter::noteEnd(BatchId batch) {
  noteResult(batch);
  if (const auto log = logs_.find(batch); log != logs_.end()) log->second.ended = true;
}

void JoblogWriter::append(BatchId batch, Log& log) {
  for (std::vector<JobRecord> jobs; !(jobs = records_.results(batch, log.rows)).empty();
       log.rows += jobs.size()) {
    std::string rows;
    for (const JobRecord& job : jobs) {
      const AttemptRecord& attempt = job.attempts[0];
      rows += joblogRow(job.spec.sequence, attempt.devices.at(0), attempt.started, attempt.result.value(),
                        job.commandOf(attempt));
    }
    const Descriptor file = openFile(log.path, O_WRONLY | O_APPEND | O_NONBLOCK);
    const off_t size = ::lseek(file.get(), 0, SEEK_END);
    if (writeFully(file.get(), rows) == rows.size()) continue;
    // Half a row would spoil the log, so the whole page is written again later.
    const int cause = errno;
    if (::ftruncate(file.get(), size) == 0) errno = cause;
    throwSystemError("cannot write " + log.path);
  }
}

std::vector<std::pair<BatchId, std::string>> JoblogWriter::catchUp() {
  std::vector<std::pair<BatchId, std::string>> failures;
  for (const BatchId batch : std::exchange(behind_, {})) {
    Log& log = logs_.at(batch);
    try {
      append(batch, log);
      log.failing = false;
    } catch (const Error& failure) {
      if (!std::exchange(log.failing, true)) failures.emplace_back(batch, failure.what());
      if (!log.ended) behind_.insert(batch);
    }
    if (log.ended) logs_.erase(batch);
  }
  return failures;
}

}  // namespace evenkeel
