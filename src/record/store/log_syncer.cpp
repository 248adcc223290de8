#include "record/store/log_syncer.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <utility>

namespace evenkeel {

LogSyncer::~LogSyncer() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

bool LogSyncer::syncNow() const {
  // SQLite locks the database and its -shm file but never the log, so closing this drops no lock.
  const int log = ::open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (log < 0) return errno == ENOENT;
  const bool synced = ::fdatasync(log) == 0;
  ::close(log);
  return synced;
}

void LogSyncer::syncSoon() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(dirty_, true)) changed_.notify_one();
}

void LogSyncer::run() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    changed_.wait(lock, [&] { return dirty_ || stopping_; });
    changed_.wait_for(lock, std::chrono::milliseconds(700), [&] { return stopping_; });
    dirty_ = false;
    lock.unlock();
    syncNow();
    lock.lock();
  }
}

}  // namespace evenkeel
