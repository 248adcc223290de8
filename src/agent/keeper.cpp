#include "agent/keeper.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>

#include "agent/job_process.h"
#include "agent/opencl_job.h"
#include "agent/output_spool.h"
#include "cluster/staged_paths.h"
#include "domain/error.h"
#include "domain/shell_words.h"
#include "domain/text.h"
#include "protocol/channel.h"
#include "system/clock.h"
#include "system/processes.h"
#include "system/service_log.h"
#include "system/subprocess.h"

namespace evenkeel {
namespace {

/// Between asking a job to end and killing it.
constexpr Seconds kGrace{2};
/// For output that a job's helpers, such as >(gzip), write after it has exited.
constexpr Seconds kLateOutput{0.25};
/// A shutdown signals every process; this tells that from a signal for the job alone.
constexpr Seconds kWitnessTime{0.2};
constexpr Seconds kStallRetry{0.25};
constexpr Seconds kWorthSyncing{1};

Seconds toSeconds(timeval time) {
  return Seconds{static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) * 1e-6};
}

/// What outlasts one attempt.
struct Keeper {
  Channel agent{passedDescriptor(0)};
  Descriptor lock = passedDescriptor(1);
  Descriptor signals;
  bool leaving = false;
};

class Supervision {
 public:
  Supervision(Keeper& keeper, const Home& home, const message::Launch& launch)
      : keeper_(keeper),
        home_(home),
        launch_(launch),
        spools_{OutputSpool(home.output(launch.job, launch.attempt, Stream::Out)),
                OutputSpool(home.output(launch.job, launch.attempt, Stream::Err))},
        leaseEnd_(launch.leaseEnd.value_or(kForever)) {}

  message::Ended run() {
    readAgent(false);
    const auto fetched = launch_.hasInputs ? transfer("fetch", {}) : "";
    if (fetched && !stopAs_) runJob();
    for (OutputSpool& spool : spools_) spool.closeWriter();
    if (fetched && !stopAs_ && result_.succeeded() && !launch_.outputs.empty())
      transfer("send", launch_.outputs);
    // Without its outputs, a job that finished just as it was stopped has not finished.
    if (stopAs_ && (!ran_ || launch_.staged)) result_.outcome = *stopAs_;
    collectOutput();
    if (launch_.staged) removeTree(home_.scratch(launch_.attempt));
    if (launch_.opencl) readTrace(launch_, home_, result_);
    std::tie(result_.fetched, result_.fetching) = parseTransfer(fetched.value_or(""));
    return {launch_.attempt, result_, anyProcess_};
  }

  /// A job may leave processes behind on purpose, as under GNU parallel. Their output is still kept.
  void serveLeftovers() {
    keeper_.lock = {};
    leaseEnd_ = kForever;
    while (!outputFinished()) await(kForever);
  }

 private:
  void start(const message::Launch& launch, int out, int err) {
    started_ = awakeTime();
    stalledFor_ = {};
    try {
      job_ = startJob(launch.opencl ? withOpenClLayer(launch, home_) : launch, out, err);
      anyProcess_ = true;
    } catch (const Error& failure) {
      fail(failure.what(), 127);
    }
  }

  void fail(std::string_view cause, int exitCode) {
    spools_[1].append(fmt::format("evenkeel: {}\n", cause));
    result_.exitCode = exitCode;
  }

  /// Runs the relay on the attempt's files. Returns what it printed, if it succeeded.
  std::optional<std::string> transfer(const char* action, const std::vector<std::string>& paths) {
    message::Launch relay{
        .command = fmt::format("exec {} {} {}", shellQuoted(helperPath("evenkeel-relay")), action,
                               launch_.attempt.value),
        .context = {"/", "/bin/sh", ownEnvironment(), launch_.context.umask, launch_.context.niceness}};
    for (const std::string& path : paths) relay.command += " " + shellQuoted(path);
    Pipe report = makePipe();
    const AttemptResult before = std::exchange(result_, {});
    start(relay, report.writer.get(), report.writer.get());
    report.writer = {};
    while (job_ != 0 && !stopAs_) await(kForever);
    if (stopAs_) endAllProcesses();
    const bool succeeded = std::exchange(result_, before).succeeded() && !stopAs_;
    std::string text = readAll(report.reader.get(), "the relay's report");
    if (!succeeded && !stopAs_) fail(trimmed(text), 1);
    return succeeded ? std::optional(std::move(text)) : std::nullopt;
  }

  void runJob() {
    ran_ = true;
    start(launch_, spools_[0].writer(), spools_[1].writer());
    for (OutputSpool& spool : spools_) spool.closeWriter();
    while (job_ != 0 && !stopAs_) {
      const Seconds left = launch_.timeout.value_or(kForever) - runTime();
      if (left <= Seconds{0}) stopAs_ = Outcome::TimedOut;
      if (!stopAs_) await(left);
    }
    if (result_.signal == SIGTERM || result_.signal == SIGKILL || result_.signal == SIGHUP)
      awaitUntil(kWitnessTime, [&] { return stopAs_.has_value(); });
    const bool finishedAnyway = job_ == 0 && result_.succeeded();
    if (!stopAs_) awaitUntil(kLateOutput, [&] { return !anyProcess_ || outputFinished(); });
    if (stopAs_) endAllProcesses();
    if (stopAs_ && !finishedAnyway) result_.outcome = *stopAs_;
  }

  /// The coordinator gives the job to another machine only after this, so two never run at once.
  void keepToLease() {
    const bool expired = timeSinceBoot() >= leaseEnd_;
    if (expired == std::exchange(paused_, expired)) return;
    // Again, for any process that was being forked.
    for (int pass = 0; pass < (expired ? 3 : 1); ++pass) signalAll(expired ? SIGSTOP : SIGCONT);
  }

  [[nodiscard]] Seconds runTime() const { return awakeTime() - started_ - stalledFor_; }
  [[nodiscard]] bool stalled() const { return spools_[0].stalled() || spools_[1].stalled(); }
  [[nodiscard]] bool outputFinished() const { return spools_[0].finished() && spools_[1].finished(); }

  template <class Condition>
  void awaitUntil(Seconds patience, const Condition& done) {
    for (const Seconds end = awakeTime() + patience; !done() && awakeTime() < end;) await(end - awakeTime());
  }

  void await(Seconds most) {
    std::array<pollfd, 4> sources{{{keeper_.signals.get(), POLLIN, 0},
                                   {keeper_.leaving ? -1 : keeper_.agent.descriptor(), POLLIN, 0},
                                   {spools_[0].reader(), POLLIN, 0},
                                   {spools_[1].reader(), POLLIN, 0}}};
    const bool wasStalled = stalled() || paused_;
    const Seconds before = awakeTime();
    // A poll does not count time suspended, and a lease does.
    if (leaseEnd_ < kForever && !paused_) most = std::min({most, leaseEnd_ - timeSinceBoot(), Seconds{0.5}});
    most = std::clamp(most, Seconds{0}, wasStalled ? kStallRetry : Seconds{86400});
    ::poll(sources.data(), sources.size(), static_cast<int>(std::ceil(most.count() * 1000)));
    if (wasStalled) stalledFor_ += awakeTime() - before;
    if (sources[0].revents != 0) readSignals();
    if (sources[1].revents != 0) readAgent(true);
    if (leaseEnd_ < kForever) keepToLease();
    for (std::size_t i = 0; i < spools_.size(); ++i) {
      if (sources[2 + i].revents != 0 || spools_[i].stalled()) spools_[i].pump();
    }
  }

  void leave() {
    keeper_.leaving = true;
    if (!stopAs_) stopAs_ = Outcome::Interrupted;
  }

  void readAgent(bool readable) {
    if (readable && !keeper_.agent.fill()) leave();
    while (const auto received = keeper_.agent.next()) {
      if (const auto* lease = std::get_if<message::Lease>(&*received); lease != nullptr && !stopAs_)
        leaseEnd_ = lease->end;
      const auto* stop = std::get_if<message::Stop>(&*received);
      if (stop != nullptr && stop->attempt == launch_.attempt && !stopAs_) stopAs_ = stop->outcome;
    }
  }

  void readSignals() {
    std::array<signalfd_siginfo, 4> received{};
    const ssize_t size = ::read(keeper_.signals.get(), received.data(), sizeof received);
    for (const signalfd_siginfo& signal : received) {
      if (size > 0 && (signal.ssi_signo == SIGTERM || signal.ssi_signo == SIGINT)) leave();
    }
    int status = 0;
    rusage usage{};
    pid_t child = 0;
    while ((child = ::wait4(-1, &status, WNOHANG, &usage)) > 0) {
      result_.cpuTime += toSeconds(usage.ru_utime) + toSeconds(usage.ru_stime);
      result_.waits += usage.ru_nvcsw;
      result_.systemTime += toSeconds(usage.ru_stime);
      result_.peakMemory =
          std::max(result_.peakMemory, Bytes{static_cast<std::uint64_t>(usage.ru_maxrss) << 10});
      if (child != job_) continue;
      job_ = 0;
      result_.elapsed = runTime();
      result_.outcome = WIFSIGNALED(status) ? Outcome::Signalled : Outcome::Exited;
      (WIFSIGNALED(status) ? result_.signal : result_.exitCode) =
          WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
    }
    anyProcess_ = child == 0;
  }

  static void signalAll(int signal) {
    for (const pid_t process : descendantsOf({::getpid()}, allProcesses())) ::kill(process, signal);
  }

  void endAllProcesses() {
    const Seconds ranFor = job_ != 0 ? runTime() : result_.elapsed;
    // One whose lease has ended gets no last chance to write.
    if (!paused_) {
      signalAll(SIGTERM);
      signalAll(SIGCONT);
      awaitUntil(kGrace, [&] { return !anyProcess_; });
    }
    for (Seconds pause{0.005}; anyProcess_; pause = std::min(pause * 2, Seconds{1})) {
      signalAll(SIGKILL);
      awaitUntil(pause, [&] { return !anyProcess_; });
    }
    // The time that it took to die is not time that it worked.
    result_.elapsed = ranFor;
  }

  void collectOutput() {
    // Enough for a full pipe of the largest size, without being held by a process that writes on.
    constexpr int kMostBuffers = 17;
    for (OutputSpool& spool : spools_) {
      for (int buffers = 0; buffers < kMostBuffers && (spool.pump() || spool.stalled()); ++buffers) {
        while (spool.stalled() && !stopAs_) await(kStallRetry);
      }
      if (result_.elapsed > kWorthSyncing) spool.sync();
    }
    if (stalled() && result_.succeeded()) result_.outcome = stopAs_.value_or(Outcome::Interrupted);
    result_.stdoutSize = spools_[0].size();
    result_.stderrSize = spools_[1].size();
  }

  Keeper& keeper_;
  const Home& home_;
  const message::Launch& launch_;
  std::array<OutputSpool, 2> spools_;
  Seconds leaseEnd_;
  bool paused_ = false;
  bool ran_ = false;
  Seconds started_{};
  Seconds stalledFor_{};
  pid_t job_ = 0;  ///< Zero once it has exited.
  bool anyProcess_ = false;
  std::optional<Outcome> stopAs_;
  AttemptResult result_;
};

}  // namespace

int runKeeper(const Home& home) {
  enterService();
  Keeper keeper;
  // Its jobs share its session, by which the agent finds them if the keeper is killed.
  ::setsid();
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT}) ::sigaddset(&signals, signal);
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  keeper.signals = Descriptor(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));

  while (const auto received = keeper.agent.receive()) {
    // Anything else is a Stop that crossed with the attempt's end.
    const auto* launch = std::get_if<message::Launch>(&*received);
    if (launch == nullptr) continue;
    Supervision supervision(keeper, home, *launch);
    message::Ended ended = supervision.run();

    const bool leftProcesses = ended.keeperRetires;
    ended.keeperRetires = leftProcesses || keeper.leaving;
    keeper.agent.send(ended);
    if (leftProcesses) supervision.serveLeftovers();
    if (ended.keeperRetires) break;
  }
  return 0;
}

}  // namespace evenkeel
