#include "client/session/tether.h"

#include <unistd.h>

#include <mutex>

#include "client/session/client.h"
#include "client/session/console.h"

namespace evenkeel {

namespace {

sigset_t setOf(std::initializer_list<int> signals) {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int signal : signals) ::sigaddset(&set, signal);
  return set;
}

void ask(BatchId batch, Pause pause) {
  try {
    Client(Client::Starts::IfNeeded, Client::IfStopped::Fail)
        .ask<message::Done>(message::SetPause{{batch, 0}, pause, true});
  } catch (const Error& failure) {
    tell(failure.what());
  }
}

}  // namespace

std::thread startQuietThread(std::function<void()> work) {
  const sigset_t interrupts = setOf({SIGINT, SIGTERM});
  sigset_t before;
  ::pthread_sigmask(SIG_BLOCK, &interrupts, &before);
  std::thread thread(std::move(work));
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

struct Tether::Lock {
  void hold() {
    const std::lock_guard guard(mutex);
    if (!file) file = lockFile(path, true);
  }

  std::string path;
  std::mutex mutex;
  Descriptor file;
};

Tether::Tether(std::string path) : lock_(std::make_shared<Lock>()) {
  lock_->path = std::move(path);
  const sigset_t stop = setOf({SIGTSTP});
  ::pthread_sigmask(SIG_BLOCK, &stop, nullptr);
}

Tether::~Tether() {
  const std::lock_guard guard(lock_->mutex);
  if (lock_->file) ::unlink(lock_->path.c_str());
}

void Tether::hold() { lock_->hold(); }

/// A thread of its own, as the main one may be stuck writing to a pager that has stopped too.
void Tether::pauseWhileStopped(BatchId batch) {
  if (struct sigaction action{}; ::sigaction(SIGTSTP, nullptr, &action) == 0 && action.sa_handler == SIG_IGN)
    return;
  startQuietThread([lock = lock_, batch] {
    const sigset_t stop = setOf({SIGTSTP});
    for (int signal = 0; ::sigwait(&stop, &signal) == 0;) {
      try {
        lock->hold();
        ask(batch, Pause::All);
      } catch (const Error& failure) {
        tell(failure.what());
      }
      static_cast<void>(std::raise(SIGSTOP));
      ask(batch, Pause::None);
    }
  }).detach();
}

}  // namespace evenkeel
