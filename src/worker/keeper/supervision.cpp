#include "worker/keeper/supervision.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "base/domain/environment.h"
#include "base/domain/error.h"
#include "base/domain/paths.h"
#include "base/domain/shell_words.h"
#include "base/domain/text.h"
#include "base/system/clock.h"
#include "base/system/processes.h"
#include "base/system/subprocess.h"
#include "protocol/cluster/staged_paths.h"
#include "protocol/socket/channel.h"
#include "worker/keeper/job_process.h"
#include "worker/keeper/opencl_job.h"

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
constexpr int kSpoiltStatus = 2;

Seconds toSeconds(timeval time) {
  return Seconds{static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) * 1e-6};
}

void signalAll(int signal) {
  for (const pid_t process : descendantsOf({::getpid()}, allProcesses())) ::kill(process, signal);
}

}  // namespace

Supervision::Supervision(KeeperState& keeper, const Home& home, const message::Launch& launch)
    : keeper_(keeper),
      home_(home),
      launch_(launch),
      spools_{OutputSpool(home.output(launch.job, launch.attempt, Stream::Out)),
              OutputSpool(home.output(launch.job, launch.attempt, Stream::Err))},
      leaseEnd_(launch.leaseEnd.value_or(kForever)) {}

message::Ended Supervision::run() {
  readAgent(false);
  if (prepare() && !stopAs_) runJob();
  for (OutputSpool& spool : spools_) spool.closeWriter();
  if (ran_ && !stopAs_ && result_.succeeded()) handInOutputs();
  // Without its outputs, a job that finished just as it was stopped has not finished.
  if (stopAs_ && (!ran_ || launch_.staged)) result_.outcome = *stopAs_;
  if (saved_) result_.outcome = Outcome::Moved;
  collectOutput();
  if (remote() && launch_.moving && launch_.moving->resumes)
    ::unlink(home_.output(launch_.job, *launch_.moving->resumes, Stream::Checkpoint).c_str());
  files_.reset();
  if (launch_.staged) {
    for (const std::string& path : {home_.scratch(launch_.attempt), home_.manifest(launch_.attempt)})
      removeTree(path);
  }
  if (launch_.opencl) readTrace(launch_, home_, result_);
  return {launch_.attempt, result_, anyProcess_};
}

void Supervision::serveLeftovers() {
  keeper_.lock = {};
  leaseEnd_ = kForever;
  while (!outputFinished()) await(kForever);
}

Supervision::ChoreReport Supervision::runChore(const std::function<void()>& work) {
  Pipe report = makePipe();
  const pid_t child = ::fork();
  if (child < 0) return {false, fmt::format("cannot start a process: {}", std::strerror(errno))};
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(report.writer.get(), stream);
    try {
      work();
    } catch (const std::exception& failure) {
      writeFully(STDERR_FILENO, failure.what());
      ::_exit(dynamic_cast<const Spoilt*>(&failure) != nullptr ? kSpoiltStatus : 1);
    }
    ::_exit(0);
  }
  report.writer = {};
  for (chore_ = child; chore_ != 0; await(kForever)) {
    if (stopAs_) ::kill(child, SIGKILL);
  }
  // Nothing is wrong with the job or its checkpoint, so it can be tried again.
  if (WIFSIGNALED(choreStatus_) && !stopAs_ && (!ran_ || resuming_)) stopAs_ = Outcome::Interrupted;
  const std::string text = readAll(report.reader.get(), "a helper's report");
  return {choreStatus_ == 0 && !stopAs_,
          WIFSIGNALED(choreStatus_) ? "its helper was killed" : std::string(trimmed(text)),
          WIFEXITED(choreStatus_) && WEXITSTATUS(choreStatus_) == kSpoiltStatus};
}

Supervision::ChoreReport Supervision::runRelay(const char* action, const std::vector<std::string>& words) {
  return runChore([&] {
    std::vector<std::string> all{helperPath("evenkeel-relay"), action, std::to_string(launch_.attempt.value)};
    all.insert(all.end(), words.begin(), words.end());
    ::umask(launch_.context.umask);
    replaceProcess(all);
  });
}

bool Supervision::require(const ChoreReport& report) {
  if (!report.succeeded && !stopAs_) fail(report.text, 1);
  return report.succeeded;
}

std::vector<std::string> Supervision::filesWritten() const {
  const std::string& folder = launch_.context.folder;
  try {
    std::vector<std::string> paths = changesIn(folder, inputs_).paths;
    std::erase_if(paths, [&](const std::string& path) {
      return !std::filesystem::is_regular_file(fmt::format("{}/{}", folder, path));
    });
    return paths;
  } catch (const std::filesystem::filesystem_error&) {
    // They serve only messages.
    return {};
  }
}

void Supervision::handInOutputs() {
  std::vector<std::string> strays = launch_.staged ? filesWritten() : std::vector<std::string>{};
  const std::size_t kept = std::erase_if(strays, [&](const std::string& path) {
    return std::any_of(launch_.outputs.begin(), launch_.outputs.end(),
                       [&](const std::string& output) { return isAtOrBelow(path, output); });
  });
  const std::string stray = strays.empty() ? "" : printable(strays[0], 200);
  for (const std::string& output : launch_.outputs) {
    if (!fileExists(fmt::format("{}/{}", launch_.context.folder, output)))
      return fail(fmt::format("the job did not make its output {}{}{}", printable(output),
                              stray.empty() ? "" : "; it made ", stray),
                  1);
  }
  // Beside real outputs, others are taken for temporary files.
  if (kept == 0) result_.droppedFile = stray;
  if (launch_.outputs.empty()) return;
  if (remote()) return void(require(runRelay("send", launch_.outputs)));
  if (launch_.staged) require(runChore([&] { files_->dropInputs(); }));
}

bool Supervision::prepare() {
  const auto makeRoomForOutputs = [&] {
    ::umask(launch_.context.umask);
    for (const std::string& folder : launch_.outputFolders)
      makeParentFolders(fmt::format("{}/{}/", launch_.context.folder, folder));
  };
  if (!launch_.outputFolders.empty() && !require(runChore(makeRoomForOutputs))) return false;
  if (launch_.hasInputs) {
    const ChoreReport fetch = runRelay("fetch");
    if (!require(fetch)) return false;
    std::tie(result_.fetched, result_.fetching) = parseTransfer(fetch.text);
  }
  return launch_.moving ? unpack() : noteInputs();
}

bool Supervision::noteInputs() {
  try {
    if (launch_.staged) inputs_ = versionsIn(launch_.context.folder);
  } catch (const std::filesystem::filesystem_error& failure) {
    return require({false, failure.what()});
  }
  return true;
}

void Supervision::start() {
  try {
    message::Launch launch = launch_.opencl ? withOpenClLayer(launch_, home_) : launch_;
    if (launch_.moving) equip(launch);
    job_ = startJob(launch, spools_[0].writer(), spools_[1].writer(),
                    link_ ? link_->passed() : std::vector<int>{});
    anyProcess_ = true;
    if (link_) link_->started();
  } catch (const Error& failure) {
    if (launch_.moving && launch_.moving->resumes) return refuseToResume(failure.what());
    fail(failure.what(), 127);
  }
}

void Supervision::fail(std::string_view cause, int exitCode) {
  spools_[1].append(fmt::format("evenkeel: {}\n", cause));
  result_.exitCode = exitCode;
}

void Supervision::watch() {
  while (job_ != 0 && !stopAs_) {
    if (runTime() >= paceDue_) reportPace();
    const Seconds left = launch_.timeout.value_or(kForever) - runTime();
    if (left <= Seconds{0} && !saved_) stopAs_ = Outcome::TimedOut;
    if (!stopAs_ &&
        await(std::min({left, paceDue_ - runTime(), askToSave()}), link_ ? link_->descriptor() : -1))
      hearProgram();
  }
}

void Supervision::runJob() {
  ran_ = true;
  started_ = awakeTime();
  stalledFor_ = {};
  if (!link_ && (launch_.moving || keeper_.hasCounters)) paceDue_ = Seconds{launch_.moving ? 0 : 1};
  do {
    start();
    watch();
  } while (signalled_ && !stopAs_ && packItsFolder());
  // Not sooner: a job may be started again, and pipes that close as it exits would wake the keeper twice.
  for (OutputSpool& spool : spools_) spool.closeWriter();
  if (link_) hearLastWords();
  if (result_.signal == SIGTERM || result_.signal == SIGKILL || result_.signal == SIGHUP)
    awaitUntil(kWitnessTime, [&] { return stopAs_.has_value(); });
  const bool finishedAnyway = job_ == 0 && result_.succeeded() && stopAs_ != Outcome::NotResumed;
  if (!stopAs_) awaitUntil(kLateOutput, [&] { return !anyProcess_ || outputFinished(); });
  if (stopAs_ || saved_) endAllProcesses();
  if (stopAs_ && !finishedAnyway) result_.outcome = *stopAs_;
}

void Supervision::reportPace() {
  Pace pace{.elapsed = runTime(), .counted = link_ ? link_->counted() : Instructions{}};
  const bool looksAround = launch_.moving || !counter_;
  const auto processes = looksAround ? descendantsOf({::getpid()}, allProcesses()) : std::vector<pid_t>{};
  for (const pid_t process : processes) pace.memory += {statusField(process, "VmRSS", 10) << 10};
  // An emulator's own instructions say nothing about the job.
  if (keeper_.hasCounters && !counter_ && !valueIn(launch_.context.environment, "EVENKEEL_ISA"))
    counter_.emplace(EventCounter::kInstructions, processes);
  const std::uint64_t count = counter_ ? counter_->count() : pace.counted.value;
  if (lastPace_ > Seconds{0} && count > lastCount_)
    pace.rate = static_cast<double>(count - lastCount_) / (pace.elapsed - lastPace_).count();
  lastCount_ = count;
  lastPace_ = pace.elapsed;
  paceDue_ = pace.elapsed + std::clamp(pace.elapsed / 4, Seconds{link_ ? 0.1 : 1}, Seconds{10});
  keeper_.agent.send(message::Paced{launch_.attempt, pace});
}

/// The coordinator gives the job to another machine only after this, so two never run at once.
void Supervision::keepToLease() {
  const bool expired = timeSinceBoot() >= leaseEnd_;
  if (expired == std::exchange(paused_, expired)) return;
  // Again, for any process that was being forked.
  for (int pass = 0; pass < (expired ? 3 : 1); ++pass) signalAll(expired ? SIGSTOP : SIGCONT);
}

void Supervision::awaitUntil(Seconds patience, const std::function<bool()>& done) {
  for (const Seconds end = awakeTime() + patience; !done() && awakeTime() < end;) await(end - awakeTime());
}

bool Supervision::await(Seconds most, int other) {
  std::array<pollfd, 5> sources{{{keeper_.signals.get(), POLLIN, 0},
                                 {keeper_.leaving ? -1 : keeper_.agent.descriptor(), POLLIN, 0},
                                 {spools_[0].reader(), POLLIN, 0},
                                 {spools_[1].reader(), POLLIN, 0},
                                 {other, POLLIN, 0}}};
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
  return sources[4].revents != 0;
}

void Supervision::leave() {
  keeper_.leaving = true;
  if (!stopAs_) stopAs_ = Outcome::Interrupted;
}

void Supervision::readAgent(bool readable) {
  if (readable && !keeper_.agent.fill()) leave();
  while (const auto received = keeper_.agent.next()) {
    if (const auto* lease = std::get_if<message::Lease>(&*received); lease != nullptr && !stopAs_)
      leaseEnd_ = lease->end;
    if (const auto* save = std::get_if<message::Save>(&*received);
        save != nullptr && save->attempt == launch_.attempt && launch_.moving && !saveAsked_) {
      saveAsked_ = awakeTime();
      signalDue_ = true;
    }
    const auto* stop = std::get_if<message::Stop>(&*received);
    if (stop != nullptr && stop->attempt == launch_.attempt && !stopAs_) stopAs_ = stop->outcome;
  }
}

void Supervision::readSignals() {
  std::array<signalfd_siginfo, 4> received{};
  const ssize_t size = ::read(keeper_.signals.get(), received.data(), sizeof received);
  for (const signalfd_siginfo& signal : received) {
    if (size > 0 && (signal.ssi_signo == SIGTERM || signal.ssi_signo == SIGINT)) leave();
  }
  int status = 0;
  rusage usage{};
  pid_t child = 0;
  while ((child = ::wait4(-1, &status, WNOHANG, &usage)) > 0) {
    if (child == chore_) {
      chore_ = 0;
      choreStatus_ = status;
      continue;
    }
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

void Supervision::endAllProcesses() {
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

void Supervision::collectOutput() {
  // Enough for a full pipe of the largest size, without being held by a process that writes on.
  constexpr int kMostBuffers = 17;
  for (OutputSpool& spool : spools_) {
    for (int buffers = 0; buffers < kMostBuffers && (spool.pump() || spool.stalled()); ++buffers) {
      while (spool.stalled() && !stopAs_) await(kStallRetry);
    }
    if (result_.elapsed > kWorthSyncing || saved_) spool.sync();
  }
  if (stalled() && (result_.succeeded() || saved_)) result_.outcome = stopAs_.value_or(Outcome::Interrupted);
  result_.stdoutSize = spools_[0].size();
  result_.stderrSize = spools_[1].size();
}

}  // namespace evenkeel
