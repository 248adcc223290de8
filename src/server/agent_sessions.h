#pragma once

#include <map>
#include <set>

#include "engine/scheduler/world.h"
#include "server/journal.h"

namespace evenkeel {

/// The name of the machine that runs it, which is empty for this one.
inline const std::string& machineOf(const World& world, const Attempt& attempt) {
  return world.fleet.hostOf(attempt.devices[0]).name;
}

/// Null unless that attempt is open, and on that machine.
const Attempt* attemptOn(const World& world, const std::string& machine, AttemptId id);

/// The connection of each machine's agent, and the orders that wait for the record. An order for a machine
/// with no connection is dropped: its next Hello says what it has missed.
class AgentSessions {
 public:
  /// Stands in for the agent's report of an attempt that was stopped before its launch was sent.
  using Unsent = std::function<void(const std::string& machine, const message::Ended&)>;

  AgentSessions(const Context& context, Journal& journal, Unsent unsent)
      : context_(context), journal_(journal), unsent_(std::move(unsent)) {}

  void open(const std::string& machine, PeerId peer) { peers_[machine] = peer; }
  void close(const std::string& machine) { peers_.erase(machine); }
  [[nodiscard]] std::optional<PeerId> peerOf(const std::string& machine) const;

  [[nodiscard]] bool holds(AttemptId attempt) const { return held_.contains(attempt); }

  void send(const std::string& machine, const message::Order& order);
  /// Once the record has the attempt.
  void launch(const std::string& machine, message::Launch launch, bool needsSync = false);
  /// It does not wait for the record, so that a job which fills the disk can be cancelled.
  void stop(const std::string& machine, AttemptId attempt, Outcome outcome);
  void save(const std::string& machine, AttemptId attempt);
  /// Returns false if that machine's agent is too old for it.
  bool suspend(const std::string& machine, AttemptId attempt, bool suspended);
  void noteAbilities(const std::string& machine, const message::Hello& hello) {
    hello.suspends ? void(unable_.erase(machine)) : void(unable_.insert(machine));
  }
  /// Lets the agent forget the attempt's result, once the record has it.
  void release(const std::string& machine, AttemptId attempt);

 private:
  struct HeldLaunch {
    bool thenSave = false;
    bool stopped = false;
    bool thenSuspend = false;
  };

  const Context& context_;
  Journal& journal_;
  std::map<std::string, PeerId> peers_;
  Unsent unsent_;
  std::map<AttemptId, HeldLaunch> held_;
  std::set<std::string> unable_;  ///< To suspend jobs.
};

}  // namespace evenkeel
