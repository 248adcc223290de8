#include "server/agent_sessions.h"

namespace evenkeel {

const Attempt* attemptOn(const World& world, const std::string& machine, AttemptId id) {
  const auto found = world.attempts.find(id);
  return found != world.attempts.end() && machineOf(world, found->second) == machine ? &found->second
                                                                                     : nullptr;
}

std::optional<PeerId> AgentSessions::peerOf(const std::string& machine) const {
  const auto found = peers_.find(machine);
  return found == peers_.end() ? std::nullopt : std::optional(found->second);
}

void AgentSessions::send(const std::string& machine, const message::Order& order) {
  if (const auto peer = peerOf(machine)) context_.host.order(*peer, order);
}

// Another machine outlives a power cut here, so what it is told must have been synced.

void AgentSessions::launch(const std::string& machine, message::Launch launch, bool needsSync) {
  const AttemptId attempt = launch.attempt;
  held_[attempt] = {};
  // It would run the job on no input at all.
  if (!launch.input.empty() && unable_.contains(machine))
    launch.command =
        "echo 'evenkeel: the agent of this machine is too old for --pipe; upgrade it' >&2; exit 255";
  auto sendIt = [this, machine, attempt, session = peerOf(machine),
                 order = message::Order(std::move(launch))] {
    const auto held = held_.find(attempt);
    if (held == held_.end() || held->second.stopped) return;
    const HeldLaunch since = held_.extract(held).mapped();
    if (peerOf(machine) != session) return;
    send(machine, order);
    if (since.thenSuspend) send(machine, message::Suspend{attempt});
    if (since.thenSave) send(machine, message::Save{attempt});
  };
  const bool idIsSafe = journal_.claim(attempt);
  machine.empty() && idIsSafe && !needsSync ? journal_.whenCommitted(std::move(sendIt))
                                            : journal_.whenSynced(std::move(sendIt));
}

void AgentSessions::release(const std::string& machine, AttemptId attempt) {
  held_.erase(attempt);
  const auto sendIt = [this, machine, attempt] { send(machine, message::Recorded{{attempt}}); };
  machine.empty() ? journal_.whenCommitted(sendIt) : journal_.afterNextSync(sendIt);
}

void AgentSessions::stop(const std::string& machine, AttemptId attempt, Outcome outcome) {
  const auto held = held_.find(attempt);
  if (held == held_.end()) return send(machine, message::Stop{attempt, outcome});
  // No agent may hear of an id that the record lacks: after a crash it could be another attempt's.
  if (!std::exchange(held->second.stopped, true))
    context_.loop.post(
        [this, machine, ended = message::Ended{attempt, {.outcome = outcome}}] { unsent_(machine, ended); });
}

void AgentSessions::save(const std::string& machine, AttemptId attempt) {
  const auto held = held_.find(attempt);
  held == held_.end() ? send(machine, message::Save{attempt}) : void(held->second.thenSave = true);
}

bool AgentSessions::suspend(const std::string& machine, AttemptId attempt, bool suspended) {
  if (unable_.contains(machine)) return false;
  const auto held = held_.find(attempt);
  held == held_.end() ? send(machine, message::Suspend{attempt, suspended})
                      : void(held->second.thenSuspend = suspended);
  return true;
}

}  // namespace evenkeel
