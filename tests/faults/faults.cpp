#include "faults.h"

#include <array>

#include "agent_process.h"
#include "coordinator_process.h"
#include "simulated_keeper.h"

namespace evenkeel::faults {

Faults::Faults(Lab& lab) : lab_(lab) {
  for (int kind = 0; kind < static_cast<int>(Kind::Count); ++kind) {
    if (chance_.oneIn(3)) kinds_.insert(static_cast<Kind>(kind));
  }
  lab.repeating = chance_.oneIn(3) ? 10 : 0;
  lab.here().disk.beforeChange = [this] {
    if (lab_.coordinator && lab_.timeline.running == &lab_.coordinator->process()) perhapsCrash(600);
  };
  scheduleNext();
}

void Faults::stop() {
  kinds_.clear();
  lab_.here().disk.beforeChange = [] {};
  for (SimulatedMachine& machine : lab_.machines) {
    machine.disk.makeRoom();
    machine.disk.failingWrites = machine.disk.failingSyncs = 0;
  }
}

void Faults::notePromise() { perhapsCrash(25); }

void Faults::perhapsCrash(std::size_t oneIn) {
  if (!chance_.oneIn(oneIn)) return;
  const Kind kind = chance_.oneIn(2) ? Kind::CutPower : Kind::KillCoordinator;
  if (kinds_.contains(kind)) strike(kind, lab_.here());
}

void Faults::scheduleNext() {
  lab_.timeline.after(chance_.upTo(longestCalm_), [this] {
    if (kinds_.empty()) return;
    const Kind kind = chance_.of(kinds_);
    strike(kind, chance_.oneIn(3) ? lab_.here() : chance_.of(lab_.machines));
    scheduleNext();
  });
}

void Faults::strike(Kind kind, SimulatedMachine& machine) {
  static constexpr std::array kNames{"kills the coordinator",
                                     "kills the agent",
                                     "kills a keeper",
                                     "kills the agent and its keepers",
                                     "terminates the agent",
                                     "freezes the coordinator",
                                     "freezes the agent",
                                     "cuts the power",
                                     "fills the disk",
                                     "fails writes",
                                     "fails syncs",
                                     "steps the clock",
                                     "stalls the agent's link",
                                     "severs a link"};
  lab_.trace("fault " + machine.name, kNames.at(static_cast<std::size_t>(kind)));
  switch (kind) {
    case Kind::KillCoordinator: return lab_.endCoordinator();
    case Kind::FreezeCoordinator:
      return lab_.coordinator ? lab_.coordinator->process().freeze(chance_.upTo(15)) : void();
    case Kind::SeverLink:
      if (lab_.coordinator && !lab_.coordinator->peers().empty())
        chance_.of(lab_.coordinator->peers()).second->sever();
      return;
    case Kind::CutPower: past_.powerCut = true; return lab_.cutPower(machine, Seconds{0.1} + chance_.upTo(8));
    case Kind::StepClock:
      ++past_.clockSteps;
      return machine.clock.step(Seconds{chance_.oneIn(2) ? 40 * 86400 : -40 * 86400} + chance_.upTo(3600));
    case Kind::FillDisk:
    case Kind::FailWrites:
    case Kind::FailSyncs: return strikeDisk(kind, machine.disk);
    default:
      if (machine.agent) strikeAgent(kind, machine);
  }
}

void Faults::killKeeper(SimulatedKeeper& keeper) {
  ++past_.keepersKilled;
  keeper.kill();
}

void Faults::strikeAgent(Kind kind, SimulatedMachine& machine) {
  switch (kind) {
    case Kind::KillKeeper: return machine.keepers.empty() ? void() : killKeeper(*chance_.of(machine.keepers));
    case Kind::KillAgentWithKeepers:
      for (const auto& keeper : machine.keepers) killKeeper(*keeper);
      return lab_.endAgent(machine);
    case Kind::TerminateAgent: return machine.agent->terminate();
    case Kind::FreezeAgent: return machine.agent->process().freeze(chance_.upTo(15));
    case Kind::StallLink:
      return machine.agent->connection() ? machine.agent->connection()->stall(chance_.upTo(15)) : void();
    default: return lab_.endAgent(machine);
  }
}

void Faults::strikeDisk(Kind kind, SimulatedDisk& disk) {
  (kind == Kind::FillDisk ? past_.fullDisk : past_.diskErrors) = true;
  if (kind == Kind::FillDisk) disk.fill({chance_.below(chance_.oneIn(2) ? 100 : 100'000)});
  if (kind == Kind::FailWrites) disk.failingWrites = 1 + chance_.below(20);
  if (kind == Kind::FailSyncs) disk.failingSyncs = 1 + chance_.below(3);
  lab_.timeline.after(chance_.upTo(5), [&disk] {
    disk.makeRoom();
    disk.failingWrites = disk.failingSyncs = 0;
  });
}

}  // namespace evenkeel::faults
