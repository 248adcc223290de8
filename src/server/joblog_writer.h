#pragma once

#include <map>
#include <set>

#include "server/journal.h"

namespace evenkeel {

/// Keeps --joblog files in step with the record. The coordinator does this, rather than `run`, so that a log
/// is complete after a hang-up, and has each row once after a crash. A row is written only when its result
/// has been synced, so a log is never ahead of the record.
class JoblogWriter {
 public:
  using Notify = std::function<void(BatchId, const std::string&)>;

  JoblogWriter(const Context& context, Journal& journal, Notify notify);

  /// Leaves the log with its header and a whole last line, and returns its size.
  Bytes prepare(const std::string& path, bool keepRows);
  void follow(const BatchRecord& batch);
  void noteResult(BatchId batch);
  /// Calls back once the batch's end has been synced and its log, if it has one, is whole or given up.
  void finish(BatchId batch, Loop::Action done);

  /// Whether a log that can be written lacks rows.
  [[nodiscard]] bool behind() const;
  /// Throws an Error if a batch is writing there.
  void requireUnused(const std::string& path) const;
  [[nodiscard]] bool inUse(const std::string& path) const { return writerOf(path) != nullptr; }
  /// Whether its writer has ended, and will soon let go of it.
  [[nodiscard]] bool finishing(const std::string& path) const;

 private:
  struct Log {
    std::string path;
    Bytes offset;
    std::size_t resultsBefore = 0;
    std::size_t results = 0;
    std::size_t syncedResults = 0;
    std::optional<std::size_t> written;  ///< Of the results. Empty until the file has been read.
    bool busy = false;
    bool failing = false;
    bool endSynced = false;
    Loop::Action done;
  };
  using Logs = std::map<BatchId, Log>;

  [[nodiscard]] const Logs::value_type* writerOf(const std::string& path) const;
  void writeSoon(BatchId batch, Seconds delay = {});
  void advance(BatchId batch);
  void countRows(BatchId batch, Log& log);
  void appendRows(BatchId batch, Log& log);
  void fail(BatchId batch, const std::string& cause);
  void run(BatchId batch, Loop::Action work, const std::function<void(Log&)>& then);
  void close(BatchId batch);

  const Context& context_;
  Journal& journal_;
  Notify notify_;
  Logs logs_;
  std::set<BatchId> due_;
  Timer timer_;
};

}  // namespace evenkeel
