#pragma once

#include <array>
#include <map>

#include "worker/agent/agent_host.h"

namespace evenkeel {

/// Sends attempts' output to the coordinator as it grows, and each one's end after its last byte.
/// Only so much is unconfirmed at a time, which keeps memory flat and heartbeats prompt.
class LogShipper {
 public:
  explicit LogShipper(const AgentContext& context) : context_(context) {}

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
  void resend(const message::Gap& gap);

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
  void sendEnd(const Entry& entry) const;

  const AgentContext& context_;
  std::map<AttemptId, Entry> entries_;
  std::uint64_t sentInAll_ = 0;
  std::uint64_t confirmedInAll_ = 0;
};

}  // namespace evenkeel
