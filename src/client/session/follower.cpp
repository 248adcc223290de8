#include "client/session/follower.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <ctime>

#include "analysis/report/progress_text.h"
#include "base/domain/text.h"
#include "base/system/clock.h"
#include "client/session/batch_summary.h"
#include "client/session/console.h"

namespace evenkeel {
namespace {

constexpr Seconds kLiveWatch{0.05};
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
    if (options.output) printer_.emplace(client, batch_, *options.output, [this] { display_.clear(); });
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

    // The joblog has these jobs, so --resume would leave a gap in the file.
    if (signal != SIGPIPE && printer_ &&
        (isRegularFile(STDOUT_FILENO) || options_.output->results != nullptr))
      printer_->printEnded(batch_.counts.total(), true);
    const std::uint32_t shown = printer_ ? printer_->shown() : 0;
    if (running)
      tell(fmt::format("batch {0} is cancelled; 'evenkeel retry {0}' runs the rest", batch_.id.value));
    if (const std::uint32_t finished = progress.counts.done + progress.counts.failed;
        finished > shown && signal != SIGPIPE)
      tell(fmt::format("the output of {} was not printed; 'evenkeel logs {}' has it",
                       counted(finished - shown, "finished job"), batch_.id.value));
  }

  int follow() {
    const Seconds submitted = awakeTime() - batch_.elapsed;
    Seconds patience = kBriefestWatch;
    const Seconds began = awakeTime();
    const bool live = printer_ && printer_->live();
    Seconds rest = kLiveWatch;
    for (std::optional<std::uint32_t> seen;;) {
      const bool due = display_.due();
      const bool wondering =
          !toldOfWait_ && seen == 0U && batch_.counts.running == 0 && awakeTime() - began > kNoticeableWait;
      const auto progress = client_.ask<message::Progress>(
          message::Watch{batch_.id, seen, due || wondering, live ? rest : patience, printer_.has_value()});
      // Ends and notices come at once. Only a change in what the batch waits for has to be asked about.
      if (!options_.showsProgress) patience = std::min(patience * 1.5, kLongestWatch);
      if (interruption() != 0) throw OutputAbandoned{interruption()};
      // A split gains jobs as it goes.
      batch_.counts = progress.counts;
      if (printer_ && (seen != progress.counts.ended() || progress.ended))
        printer_->printEnded(batch_.counts.total());
      if (live) rest = printRunning(progress.ended);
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

  /// Returns how long to wait for the next look, so that thousands of quiet jobs cost little.
  Seconds printRunning(bool ended) {
    const std::clock_t before = std::clock();
    ended ? printer_->finish() : printer_->printRunning();
    return std::clamp(Seconds{10.0 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC}, kLiveWatch,
                      kBriefestWatch);
  }

  void say(const std::string& text) {
    display_.clear();
    tell(text);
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
  std::optional<BatchPrinter> printer_;
  bool toldOfWait_ = false;
  std::int64_t noticesSeen_ = 0;
  std::string obstacle_;
};

}  // namespace

int followBatch(Client& client, BatchId batch, const FollowOptions& options) {
  return Follower(client, batch, options).run();
}

}  // namespace evenkeel
