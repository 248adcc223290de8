#include "server/joblog_writer.h"

#include <fmt/core.h>

#include <algorithm>

#include "record/tables/joblog.h"

namespace evenkeel {
namespace {

constexpr Seconds kRetry{0.25};

/// A last row that a crash has cut short is removed.
std::size_t wholeRowsFrom(Disk& disk, const std::string& path, Bytes offset) {
  constexpr Bytes kPiece{1 << 20};
  const Bytes size = disk.size(path);
  std::size_t rows = 0;
  Bytes wholeUpTo = offset;
  for (std::string piece;
       offset < size && !(piece = disk.read(path, offset, std::min(kPiece, size - offset))).empty();
       offset += {piece.size()}) {
    rows += static_cast<std::size_t>(std::count(piece.begin(), piece.end(), '\n'));
    if (const std::size_t last = piece.rfind('\n'); last != std::string::npos)
      wholeUpTo = offset + Bytes{last + 1};
  }
  if (wholeUpTo < size) disk.truncate(path, wholeUpTo);
  return rows;
}

}  // namespace

JoblogWriter::JoblogWriter(const Context& context, Journal& journal, Notify notify)
    : context_(context), journal_(journal), notify_(std::move(notify)), timer_(context.loop, [this] {
        for (const BatchId batch : std::exchange(due_, {})) advance(batch);
      }) {}

Bytes JoblogWriter::prepare(const std::string& path, bool keepRows) {
  Disk& disk = context_.disk;
  if (!keepRows) disk.truncate(path, {});
  const Bytes size = disk.size(path);
  const std::string_view missing = size == Bytes{}                                 ? kJoblogHeader
                                   : disk.read(path, size - Bytes{1}, {1}) != "\n" ? "\n"
                                                                                   : "";
  disk.append(path, missing);
  disk.sync(path);
  return size + Bytes{missing.size()};
}

void JoblogWriter::follow(const BatchRecord& batch) {
  if (batch.spec.joblog.empty()) return;
  const std::size_t results = journal_.store().resultCount(batch.id);
  logs_[batch.id] = {batch.spec.joblog, batch.joblogOffset, batch.resultsBeforeJoblog, results};
  journal_.afterNextSync([this, id = batch.id, results] {
    logs_.at(id).syncedResults = results;
    writeSoon(id);
  });
}

void JoblogWriter::noteResult(BatchId batch) {
  const auto log = logs_.find(batch);
  if (log == logs_.end()) return;
  journal_.afterNextSync([this, batch, results = ++log->second.results] {
    logs_.at(batch).syncedResults = results;
    writeSoon(batch);
  });
}

void JoblogWriter::finish(BatchId batch, Loop::Action done) {
  const auto log = logs_.find(batch);
  if (log == logs_.end()) return journal_.whenSynced(std::move(done));
  log->second.done = std::move(done);
  journal_.add([batch](Store& store) { store.setJoblogOwed(batch, true); });
  journal_.whenSynced([this, batch] {
    logs_.at(batch).endSynced = true;
    writeSoon(batch);
  });
}

const JoblogWriter::Logs::value_type* JoblogWriter::writerOf(const std::string& path) const {
  const auto found =
      std::find_if(logs_.begin(), logs_.end(), [&](const auto& entry) { return entry.second.path == path; });
  return found == logs_.end() ? nullptr : &*found;
}

bool JoblogWriter::finishing(const std::string& path) const {
  const auto* writer = writerOf(path);
  return writer != nullptr && writer->second.done;
}

bool JoblogWriter::behind() const {
  return std::any_of(logs_.begin(), logs_.end(), [](const auto& entry) {
    return !entry.second.failing && entry.second.written.value_or(0) < entry.second.results;
  });
}

void JoblogWriter::requireUnused(const std::string& path) const {
  if (const auto* writer = writerOf(path)) {
    throw Error(
        fmt::format("batch {0} is still writing {1}; follow it with 'evenkeel wait {0}', or cancel it",
                    writer->first.value, path));
  }
}

void JoblogWriter::writeSoon(BatchId batch, Seconds delay) {
  due_.insert(batch);
  timer_.fireWithin(delay);
}

void JoblogWriter::advance(BatchId batch) {
  const auto found = logs_.find(batch);
  if (found == logs_.end() || found->second.busy) return;
  Log& log = found->second;
  if (!log.written) return countRows(batch, log);
  try {
    if (*log.written < log.syncedResults) return appendRows(batch, log);
  } catch (const Error& unreadable) {
    context_.wake();
    return fail(batch, unreadable.what());
  }
  if (log.endSynced)
    run(
        batch, [&disk = context_.disk, path = log.path] { disk.sync(path); },
        [this, batch](Log&) { close(batch); });
}

void JoblogWriter::countRows(BatchId batch, Log& log) {
  const auto rows = std::make_shared<std::size_t>();
  run(
      batch,
      [&disk = context_.disk, path = log.path, offset = log.offset, rows] {
        *rows = wholeRowsFrom(disk, path, offset);
      },
      [rows](Log& counted) {
        counted.written = std::min(counted.resultsBefore + *rows, counted.syncedResults);
      });
}

void JoblogWriter::appendRows(BatchId batch, Log& log) {
  std::vector<JobRecord> jobs = journal_.store().results(batch, *log.written);
  jobs.resize(std::min(jobs.size(), log.syncedResults - *log.written));
  std::string rows;
  for (const JobRecord& job : jobs) {
    const AttemptRecord& attempt = job.attempts[0];
    rows += joblogRow(job.spec, attempt.devices.at(0), attempt.startDate, attempt.result.value(),
                      job.commandOf(attempt));
  }
  run(
      batch, [&disk = context_.disk, path = log.path, rows = std::move(rows)] { disk.append(path, rows); },
      [upTo = jobs.empty() ? log.syncedResults : *log.written + jobs.size()](Log& longer) {
        longer.written = upTo;
      });
}

void JoblogWriter::run(BatchId batch, Loop::Action work, const std::function<void(Log&)>& then) {
  logs_.at(batch).busy = true;
  context_.inBackground(std::move(work), [this, batch, then](const Loop::Failure& failure) {
    Log& log = logs_.at(batch);
    log.busy = false;
    if (failure) return fail(batch, *failure);
    log.failing = false;
    writeSoon(batch);
    then(log);
  });
}

void JoblogWriter::fail(BatchId batch, const std::string& cause) {
  Log& log = logs_.at(batch);
  const bool again = std::exchange(log.failing, true);
  if (!again) notify_(batch, "--joblog: " + cause);
  again&& log.endSynced ? close(batch) : writeSoon(batch, kRetry);
}

/// Synced, or after a power cut its rows could be added to the log of a later batch.
void JoblogWriter::close(BatchId batch) {
  logs_.at(batch).busy = true;
  journal_.add([batch](Store& store) { store.setJoblogOwed(batch, false); });
  journal_.whenSynced([this, batch] { logs_.extract(batch).mapped().done(); });
}

}  // namespace evenkeel
