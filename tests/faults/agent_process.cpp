#include "agent_process.h"

#include <algorithm>

#include "simulated_keeper.h"

namespace evenkeel::faults {

void AgentProcess::start() {
  process_->afterEachAction = [this] {
    if (exiting_) lab_.endAgent(machine_);
  };
  process_->after(lab_.timeline.chance.upTo(0.1), [this] {
    // As the real one waits for the lock of the keepers before it.
    if (std::any_of(machine_.keepers.begin(), machine_.keepers.end(),
                    [](const auto& keeper) { return keeper->alive(); }))
      return start();
    log("started");
    logic_.emplace(lab_.home, *process_, machine_.disk, *this,
                   machine_.name.empty() ? std::nullopt : std::optional(MemberProfile{machine_.name}));
  });
}

void AgentProcess::end() {
  log("ended");
  disconnect();
  for (const auto& [keeper, connection] : keepers_) connection->close(Connection::Caller);
  process_->kill();
  // It may be in the middle of an action.
  lab_.timeline.after({}, [self = shared_from_this()] {});
}

void AgentProcess::terminate() {
  process_->post([this] { logic_ ? logic_->resign() : exit(""); });
}

bool AgentProcess::connect(bool mayStartCoordinator) {
  Connection::End end{
      process_, [this](std::string_view bytes) { logic_->obey(message::decode<message::Order>(bytes)); },
      [this] { logic_->loseContact(); }};
  coordinator_ = lab_.connect(std::move(end), &machine_, mayStartCoordinator && machine_.name.empty());
  if (coordinator_ || machine_.name.empty()) return coordinator_ != nullptr;
  // A relay always starts, and ends when it finds no hub.
  process_->after(Seconds{0.05}, [this] { logic_->loseContact(); });
  return true;
}

void AgentProcess::disconnect() {
  if (coordinator_) std::exchange(coordinator_, nullptr)->close(Connection::Caller);
}

void AgentProcess::tell(const message::Report& report) {
  if (const auto* ended = std::get_if<message::Ended>(&report))
    log(fmt::format("attempt {} is {} {}", ended->attempt.value, outcomeName(ended->result.outcome),
                    ended->result.fault));
  if (coordinator_) coordinator_->send(Connection::Caller, report);
}

void AgentProcess::greet(message::Hello hello) {
  hello.inventory = {machine_.devices, kMachineMemory};
  tell(hello);
}

KeeperId AgentProcess::startKeeper() {
  const KeeperId id{++lastKeeper_.value};
  const auto connection = keepers_[id] = std::make_shared<Connection>(lab_.timeline, 0.001);
  connection->attach(Connection::Caller, {process_,
                                          [this, id](std::string_view bytes) {
                                            logic_->hear(id, message::decode<message::KeeperReport>(bytes));
                                          },
                                          [this, id] {
                                            keepers_.erase(id);
                                            logic_->lose(id);
                                          }});
  machine_.keepers.push_back(std::make_shared<SimulatedKeeper>(lab_, machine_, connection));
  return id;
}

Loop::Action AgentProcess::orphanHunt(std::set<AttemptId> attempts, std::set<KeeperId> /*keepers*/) {
  return [&machine = machine_, attempts] {
    std::erase_if(machine.keepers, [&](const auto& keeper) {
      return !keeper->alive() && attempts.contains(keeper->launch().attempt);
    });
  };
}

}  // namespace evenkeel::faults
