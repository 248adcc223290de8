#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "client/session/batch_reader.h"

namespace evenkeel {

/// Appends a stream's jobs to its batch as they arrive, and seals it at the end. It reads no further than the
/// jobs have got, so a fast producer waits.
class Feeder {
 public:
  /// `sent` jobs are there already, with blocks of about that size.
  Feeder(BatchReader& reader, BatchId batch, std::size_t sent, Bytes block);
  Feeder(const Feeder&) = delete;
  Feeder& operator=(const Feeder&) = delete;
  ~Feeder() { finish(); }

  void note(const JobCounts& counts);
  /// Stops it. Returns whether all that it read was sound, and was taken.
  bool finish();

 private:
  void feed();
  /// How many more jobs may be sent, once that is worth a message; zero if it is to stop.
  std::size_t awaitRoom();

  BatchReader& reader_;
  BatchId batch_;
  std::size_t sent_;
  std::size_t mostAhead_;
  bool failed_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t started_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace evenkeel
