#include "client/session/follower.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>

#include "analysis/report/progress_text.h"
#include "base/domain/text.h"
#include "base/system/clock.h"
#include "client/session/batch_summary.h"
#include "client/session/console.h"
#include "client/session/job_output.h"
#include "record/tables/joblog.h"

namespace evenkeel {
namespace {

constexpr Seconds kBriefestWatch{0.25};
constexpr Seconds kLongestWatch{4};
constexpr Seconds kNoticeableWait{0.5};

/// The progress line: redrawn on a terminal, and elsewhere a new line now and then.
class ProgressDisplay {
 public:
  explicit ProgressDisplay(bool shown) : shown_(shown), redraws_(canRedraw(STDERR_FILENO)) {}
  ~ProgressDisplay() { clear(); }

  /// A forecast costs the coordinator time, so one is asked for only when it will be shown.
  [[nodiscard]] bool due() const { return shown_ && awakeTime() - updated_ > Seconds{redraws_ ? 0.2 : 2}; }

  void update(const message::Progress& progress, Seconds elapsed) {
    winsize size{};
    const bool measured = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1;
    line_ = progressBar(progress.counts, elapsed, progress.remaining, progress.guess,
                        measured ? size.ws_col - 1U : 79);
    updated_ = awakeTime();
    if (!redraws_) writeFully(STDERR_FILENO, line_ + '\n');
  }

  void draw() {
    // In the background it would write over the user's prompt.
    const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
    if (!redraws_ || line_.empty() || (foreground > 0 && foreground != ::getpgrp())) return;
    // A line's worth of spaces first wraps past any output that did not end its line, which then stays.
    winsize size{};
    const std::size_t width = !visible_ && ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
    writeFully(STDERR_FILENO, std::string(width, ' ') + "\r" + line_ + "\x1b[K");
    visible_ = true;
  }

  void clear() {
    if (std::exchange(visible_, false)) writeFully(STDERR_FILENO, "\r\x1b[K");
  }

 private:
  bool shown_;
  bool redraws_;
  bool visible_ = false;
  std::string line_;
  Seconds updated_ = -kForever;
};

class Follower {
 public:
  Follower(Client& client, BatchId batch, const FollowOptions& options)
      : client_(client),
        batch_(client.records().batch(batch)),
        options_(options),
        display_(options.showsProgress) {
    if (!options.streamedJoblog) return;
    joblog_ = *options.streamedJoblog == "-" ? Descriptor(::dup(STDOUT_FILENO))
                                             : openFile(*options.streamedJoblog, O_WRONLY | O_APPEND);
    writeFully(joblog_.get(), kJoblogHeader);
  }

  int run() {
    try {
      return follow();
    } catch (const OutputAbandoned& abandoned) {
      giveUp(abandoned.signal);
      dieOf(abandoned.signal);
    }
  }

 private:
  /// Returns only once the jobs' processes are gone, so that the prompt comes back to a quiet machine.
  void giveUp(int signal) {
    display_.clear();
    const bool running = !client_.progress(batch_.id, false).ended;
    client_.ask<message::Done>(message::Cancel{{batch_.id, 0}});
    message::Progress progress = client_.progress(batch_.id, false);
    while (!progress.ended && progress.counts.running > 0)
      progress = client_.ask<message::Progress>(message::Watch{batch_.id, progress.counts.ended()});
    batch_.counts = progress.counts;
    cancelled_ = true;
    // The joblog has these jobs, so --resume would leave a gap in the file.
    if (signal != SIGPIPE && isRegularFile(STDOUT_FILENO)) printResults();
    if (running)
      tell(fmt::format("batch {0} is cancelled; 'evenkeel retry {0}' runs the rest", batch_.id.value));
    if (const std::uint32_t finished = progress.counts.done + progress.counts.failed;
        finished > shown_ && signal != SIGPIPE)
      tell(fmt::format("the output of {} was not printed; 'evenkeel logs {}' has it",
                       counted(finished - shown_, "finished job"), batch_.id.value));
  }

  int follow() {
    const Seconds submitted = awakeTime() - batch_.elapsed;
    Seconds patience = kBriefestWatch;
    const Seconds began = awakeTime();
    for (std::optional<std::uint32_t> seen;;) {
      const bool due = display_.due();
      const bool wondering =
          !toldOfWait_ && seen == 0U && batch_.counts.running == 0 && awakeTime() - began > kNoticeableWait;
      const auto progress = client_.ask<message::Progress>(
          message::Watch{batch_.id, seen, due || wondering, patience, options_.printsOutput});
      // Ends and notices come at once. Only a change in what the batch waits for has to be asked about.
      if (!options_.showsProgress) patience = std::min(patience * 1.5, kLongestWatch);
      if (interruption() != 0) throw OutputAbandoned{interruption()};
      // A split gains jobs as it goes.
      batch_.counts = progress.counts;
      if (options_.printsOutput && (seen != progress.counts.ended() || progress.ended)) printResults();
      seen = progress.counts.ended();
      for (const std::string& notice : client_.records().notices(batch_.id, noticesSeen_)) say(notice);
      if (progress.obstacle != obstacle_ && !progress.obstacle.empty()) say(progress.obstacle);
      obstacle_ = progress.obstacle;
      if (wondering && !progress.wait.empty() && !std::exchange(toldOfWait_, true)) say(progress.wait);
      if (options_.onProgress) options_.onProgress(progress.counts);
      if (progress.ended) return conclude(progress);
      if (due) display_.update(progress, awakeTime() - submitted);
      display_.draw();
    }
  }

  void say(const std::string& text) {
    display_.clear();
    tell(text);
  }

  void printResults() {
    Records& records = client_.records();
    if (!batch_.spec.keepOrder) {
      for (std::vector<JobRecord> jobs; !(jobs = records.results(batch_.id, printed_)).empty();) {
        for (const JobRecord& job : jobs) {
          printJob(job);
          ++printed_;
        }
      }
      return;
    }
    // The pages grow, as mostly the very next job has not ended yet.
    for (std::size_t page = 4; printed_ < batch_.counts.total();
         page = std::min<std::size_t>(page * 4, 1024)) {
      const std::vector<JobRecord> jobs = records.jobsFrom({batch_.id, printed_ + 1}, page);
      if (jobs.empty()) return;
      for (const JobRecord& job : jobs) {
        if (job.state == JobState::Queued || job.state == JobState::Running) return;
        if (job.state != JobState::Cancelled && !job.attempts.empty()) printJob(job);
        ++printed_;
      }
    }
  }

  void printJob(const JobRecord& job) {
    if (interruption() != 0 && !cancelled_) throw OutputAbandoned{interruption()};
    const AttemptRecord& attempt = job.attempts.back();
    const AttemptResult result = attempt.result.value_or(AttemptResult{});
    const bool printed = result.stdoutSize + result.stderrSize > Bytes{} || !attempt.follows.empty();
    if (printed || joblog_) display_.clear();
    if (printed)
      printOutput(client_, attempt, batch_.spec.tagged ? std::optional(job.spec.tag) : std::nullopt);
    ++shown_;
    if (joblog_)
      writeFully(joblog_.get(), joblogRow(job.spec.sequence, attempt.devices.at(0), attempt.startDate, result,
                                          job.commandOf(attempt)));
  }

  int conclude(const message::Progress& progress) {
    display_.clear();
    if (options_.showsSummary || progress.exitStatus != 0)
      writeFully(STDERR_FILENO, batchSummary(client_.records(), batch_.id));
    return progress.exitStatus;
  }

  Client& client_;
  BatchRecord batch_;
  const FollowOptions& options_;
  ProgressDisplay display_;
  Descriptor joblog_;
  std::uint32_t printed_ = 0;  ///< The place in the results, or with -k in the jobs.
  std::uint32_t shown_ = 0;
  bool cancelled_ = false;
  bool toldOfWait_ = false;
  std::int64_t noticesSeen_ = 0;
  std::string obstacle_;
};

}  // namespace

int followBatch(Client& client, BatchId batch, const FollowOptions& options) {
  return Follower(client, batch, options).run();
}

}  // namespace evenkeel
