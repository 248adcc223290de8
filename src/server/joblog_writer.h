#pragma once

#include <map>
#include <set>
#include <string>

#include "record/store/records.h"

namespace evenkeel {

/// Keeps --joblog files in step with the record. The coordinator does this, rather than `run`, so
/// that a log is complete after a hang-up, and has each row once after a crash.
class JoblogWriter {
 public:
  explicit JoblogWriter(Records& records) : records_(records) {}

  /// Counts the rows that the batch has in its log already.
  void follow(const BatchRecord& batch);
  /// The batch whose log is at `path`, if it is unfinished.
  [[nodiscard]] std::optional<BatchId> writerOf(const std::string& path) const;

  void noteResult(BatchId batch);
  void noteEnd(BatchId batch);
  /// Appends the recorded results that are missing. Returns a message for each log that fails anew.
  std::vector<std::pair<BatchId, std::string>> catchUp();
  [[nodiscard]] bool behind() const { return !behind_.empty(); }

 private:
  struct Log {
    std::string path;
    std::size_t rows = 0;
    bool ended = false;
    bool failing = false;
  };

  void append(BatchId batch, Log& log);

  Records& records_;
  std::map<BatchId, Log> logs_;
  std::set<BatchId> behind_;
};

}  // namespace evenkeel
