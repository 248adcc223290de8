#include "worker/keeper/process_group.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/system/processes.h"
#include "worker/keeper/job_process.h"

namespace evenkeel {
namespace {

Seconds toSeconds(timeval time) {
  return Seconds{static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) * 1e-6};
}

}  // namespace

void ProcessGroup::start(const message::Launch& launch, const Wiring& wiring) {
  job_ = startJob(launch, wiring, result_.warning);
  anyLeft_ = timing_ = true;
}

void ProcessGroup::startHelper(const std::function<int()>& work) {
  const pid_t child = ::fork();
  if (child < 0) throwSystemError("cannot start a process");
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::_exit(work());
  }
  helper_ = child;
}

void ProcessGroup::killHelper() const {
  if (helper_ != 0) ::kill(helper_, SIGKILL);
}

void ProcessGroup::signalAll(int signal) {
  for (const pid_t process : ownDescendants()) ::kill(process, signal);
}

void ProcessGroup::stopTiming() {
  if (std::exchange(timing_, false)) result_.elapsed = clock_.elapsed();
}

void ProcessGroup::reap() {
  int status = 0;
  rusage usage{};
  pid_t child = 0;
  while ((child = ::wait4(-1, &status, WNOHANG, &usage)) > 0) {
    if (child == helper_) {
      helper_ = 0;
      helperStatus_ = status;
      continue;
    }
    result_.cpuTime += toSeconds(usage.ru_utime) + toSeconds(usage.ru_stime);
    result_.waits += usage.ru_nvcsw;
    result_.systemTime += toSeconds(usage.ru_stime);
    result_.peakMemory =
        std::max(result_.peakMemory, Bytes{static_cast<std::uint64_t>(usage.ru_maxrss) << 10});
    if (child != job_) continue;
    job_ = 0;
    stopTiming();
    result_.outcome = WIFSIGNALED(status) ? Outcome::Signalled : Outcome::Exited;
    result_.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    result_.exitCode = WIFSIGNALED(status) ? 0 : WEXITSTATUS(status);
  }
  anyLeft_ = child == 0;
}

}  // namespace evenkeel
