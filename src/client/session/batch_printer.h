#pragma once

#include <map>

#include "client/session/result_files.h"

namespace evenkeel {

struct PrintOptions {
  enum class Flow { Grouped, Lines, Raw };
  Flow flow = Flow::Grouped;
  bool echoesCommands = false;     ///< -v
  bool announcesStarts = false;    ///< -t
  ResultFiles* results = nullptr;  ///< In place of printing.
  std::optional<std::string> streamedJoblog;
};

/// Prints a batch's output from the record, at its own pace.
class BatchPrinter {
 public:
  BatchPrinter(Client& client, const BatchRecord& batch, PrintOptions options,
               std::function<void()> beforeWriting);

  /// Whether it has anything to print before a job ends.
  [[nodiscard]] bool live() const {
    return options_.flow != PrintOptions::Flow::Grouped || options_.announcesStarts;
  }
  /// Of a batch that has that many jobs by now. It throws OutputAbandoned between two if a signal has come,
  /// unless it `persists`.
  void printEnded(std::uint32_t jobs, bool persists = false);
  void printRunning();
  /// Lets out the last words of the jobs that were cancelled.
  void finish();
  [[nodiscard]] std::uint32_t shown() const { return shown_; }

 private:
  [[nodiscard]] OutputStyle styleOf(const JobRecord& job) const;
  void announce(const JobRecord& job);
  void catchUp(const JobRecord& job, const AttemptRecord& attempt);
  void printJob(const JobRecord& job, bool persists);

  Client& client_;
  BatchId batch_;
  bool keepsOrder_;
  bool tagged_;
  PrintOptions options_;
  std::function<void()> beforeWriting_;
  Descriptor joblog_;
  /// Of the jobs that were seen running, by number.
  std::map<std::uint32_t, JobOutput> begun_;
  std::map<std::uint32_t, AttemptId> announced_;
  std::uint32_t printed_ = 0;  ///< The place in the results, or with -k in the jobs.
  std::uint32_t shown_ = 0;
};

}  // namespace evenkeel
