#include "base/system/supervised.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/domain/error.h"
#include "base/system/clock.h"
#include "base/system/processes.h"
#include "base/system/service_log.h"

namespace evenkeel {
namespace {

constexpr Seconds kLookEvery{0.25};
constexpr Seconds kLongestPause{30};

}  // namespace

Supervised::Supervised(EventLoop& loop, std::vector<std::string> words)
    : words_(std::move(words)), timer_(loop, [this] { check(); }) {
  check();
}

Supervised::~Supervised() {
  signal(SIGKILL);
  if (process_ != 0) ::waitpid(process_, nullptr, 0);
}

void Supervised::signal(int number) const {
  if (process_ != 0) ::kill(process_, number);
}

void Supervised::check() {
  if (process_ != 0 && ::waitpid(process_, nullptr, WNOHANG) != 0) {
    logEvent(fmt::format("{} ended, and is started again", words_[0]));
    process_ = 0;
    // One that cannot start is tried less and less often.
    pause_ = awakeTime() - started_ > 4 * kLookEvery ? Seconds{0}
                                                     : std::clamp(2 * pause_, kLookEvery, kLongestPause);
    return timer_.fireWithin(pause_);
  }
  try {
    if (process_ == 0) std::tie(process_, started_) = std::pair(spawnDependent(words_), awakeTime());
  } catch (const Error& failure) {
    logEvent(failure.what());
  }
  timer_.fireWithin(kLookEvery);
}

}  // namespace evenkeel
