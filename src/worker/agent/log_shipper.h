#pragma once

#include <array>
#include <functional>
#include <map>

#include "base/system/home.h"
#include "protocol/messages/messages.h"

namespace evenkeel {

/// Sends attempts' output to the coordinator as it grows, and each one's end after its last byte.
/// Only so much is unconfirmed at a time, which keeps memory flat and heartbeats prompt.
class LogShipper {
 public:
  LogShipper(Home home, std::function<void(const message::Any&)> send)
      : home_(std::move(home)), send_(std::move(send)) {}

  void follow(AttemptId attempt, JobId job);
  void finish(const message::Ended& ended);
  /// Also deletes its files.
  void forget(AttemptId attempt);

  /// Returns whether it has more to send, and waits for confirm().
  bool ship();
  /// All that has been sent up to now will have arrived once confirm() is called with this.
  [[nodiscard]] std::uint64_t mark() const { return sentInAll_; }
  void confirm(std::uint64_t mark);
  /// After a new connection, what was not confirmed is sent again.
  void rewind();

 private:
  struct Entry {
    JobId job;
    std::array<std::uint64_t, 3> sent{};
    std::array<std::uint64_t, 3> confirmed{};
    std::uint64_t lastMark = 0;
    std::optional<message::Ended> ended;
    bool endSent = false;
  };

  /// Returns whether it reached the end of all of its streams.
  bool ship(AttemptId attempt, Entry& entry);

  Home home_;
  std::function<void(const message::Any&)> send_;
  std::map<AttemptId, Entry> entries_;
  std::uint64_t sentInAll_ = 0;
  std::uint64_t confirmedInAll_ = 0;
};

}  // namespace evenkeel
