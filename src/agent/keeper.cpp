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
#include "domain/error.h"
#include "protocol/channel.h"
#include "system/clock.h"
#include "system/processes.h"
#include "system/service_log.h"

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
        attempt_(launch.attempt),
        spools_{OutputSpool(home.output(launch.job, attempt_, Stream::Out)),
                OutputSpool(home.output(launch.job, attempt_, Stream::Err))},
        started_(awakeTime()),
        timeout_(launch.timeout.value_or(kForever)) {
    try {
      const int out = spools_[0].writer();
      const int err = spools_[1].writer();
      job_ = launch.opencl ? startJob(withOpenClLayer(launch, home), out, err) : startJob(launch, out, err);
      anyProcess_ = true;
    } catch (const Error& failure) {
      spools_[1].append(fmt::format("evenkeel: {}\n", failure.what()));
      result_.exitCode = 127;
    }
    for (OutputSpool& spool : spools_) spool.closeWriter();
  }

  message::Ended run() {
    readAgent(false);
    while (job_ != 0 && !stopAs_) {
      const Seconds left = timeout_ - runTime();
      if (left <= Seconds{0}) stopAs_ = Outcome::TimedOut;
      if (!stopAs_) await(left);
    }
    if (result_.signal == SIGTERM || result_.signal == SIGKILL || result_.signal == SIGHUP)
      awaitUntil(kWitnessTime, [&] { return stopAs_.has_value(); });
    const bool finishedAnyway = job_ == 0 && result_.succeeded();
    if (!stopAs_) awaitUntil(kLateOutput, [&] { return !anyProcess_ || outputFinished(); });
    if (stopAs_) endAllProcesses();
    if (stopAs_ && !finishedAnyway) result_.outcome = *stopAs_;
    collectOutput();
    return {attempt_, result_, anyProcess_};
  }

  /// A job may leave processes behind on purpose, as under GNU parallel. Their output is still kept.
  void serveLeftovers() {
    keeper_.lock = {};
    while (!outputFinished()) await(kForever);
  }

 private:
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
    const bool wasStalled = stalled();
    const Seconds before = awakeTime();
    most = std::clamp(most, Seconds{0}, wasStalled ? kStallRetry : Seconds{86400});
    ::poll(sources.data(), sources.size(), static_cast<int>(std::ceil(most.count() * 1000)));
    if (wasStalled) stalledFor_ += awakeTime() - before;
    if (sources[0].revents != 0) readSignals();
    if (sources[1].revents != 0) readAgent(true);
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
      const auto* stop = std::get_if<message::Stop>(&*received);
      if (stop != nullptr && stop->attempt == attempt_ && !stopAs_) stopAs_ = stop->outcome;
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
    signalAll(SIGTERM);
    signalAll(SIGCONT);
    awaitUntil(kGrace, [&] { return !anyProcess_; });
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
  AttemptId attempt_;
  std::array<OutputSpool, 2> spools_;
  Seconds started_;
  Seconds timeout_;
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
    if (launch->opencl) readTrace(*launch, home, ended.result);
    const bool leftProcesses = ended.keeperRetires;
    ended.keeperRetires = leftProcesses || keeper.leaving;
    keeper.agent.send(ended);
    if (leftProcesses) supervision.serveLeftovers();
    if (ended.keeperRetires) break;
  }
  return 0;
}

}  // namespace evenkeel
