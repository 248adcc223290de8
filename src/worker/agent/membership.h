#pragma once

#include <deque>

#include "base/system/event_loop.h"
#include "base/system/files.h"
#include "worker/agent/agent.h"
#include "worker/agent/log_shipper.h"

namespace evenkeel {

/// What an agent does because its coordinator is on another machine: heartbeats, leases, logs, scratch
/// folders.
class Membership {
 public:
  struct Hooks {
    std::function<void(const message::Any&)> send;
    std::function<void()> silence;  ///< The coordinator has not answered for long.
    std::function<void()> renewal;  ///< Leases end later now.
  };

  Membership(const Home& home, const JoinOptions& options, EventLoop& loop, Hooks hooks);

  /// Starts a relay for a new session.
  Descriptor connect();
  void disconnect();
  void describe(message::Hello& hello) const;
  /// After the Hello.
  void begin();
  void answered(const message::Beat& beat);

  /// Gives the job this machine's variables and, if it is staged, a scratch folder. Returns how it ends if it
  /// cannot start.
  std::optional<AttemptResult> admit(message::Launch& launch);
  [[nodiscard]] Seconds leaseEnd(AttemptId attempt) const;
  void report(const message::Ended& ended);
  void forget(AttemptId attempt);

 private:
  void beat();
  void ship();

  Home home_;
  JoinOptions options_;
  Hooks hooks_;
  LogShipper logs_;
  std::string instance_;
  std::string environment_ = ownEnvironment();
  std::optional<Seconds> leaves_;
  std::map<AttemptId, Seconds> started_;
  /// The latest that was answered. All times are since boot.
  message::Beat terms_{.sent = -kForever, .leastLease = Seconds{4}};
  std::deque<std::pair<Seconds, std::uint64_t>> unanswered_;
  pid_t relay_ = 0;
  Seconds lastAnswer_{};
  EventLoop::Timer beatTimer_;
};

/// Fills in whether this machine sees that file in that folder.
message::CheckFolder checked(message::CheckFolder question);

}  // namespace evenkeel
