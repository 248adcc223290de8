#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace evenkeel {

/// Syncs SQLite's write-ahead log from a thread of its own, so that jobs never wait for the disk.
class LogSyncer {
 public:
  explicit LogSyncer(std::string logPath) : path_(std::move(logPath)), thread_([this] { run(); }) {}
  ~LogSyncer();

  /// Returns false if the disk reports an error.
  bool syncNow() const;
  /// Within a second.
  void syncSoon();

 private:
  void run();

  std::string path_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool dirty_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace evenkeel
