#pragma once

#include "lab.h"

namespace evenkeel::faults {

/// Does things to a lab at random moments, and at the worst ones: just after a promise, or between two
/// writes. Each run draws only some of the kinds, so that no kind hides what another would show.
class Faults {
 public:
  explicit Faults(Lab& lab);

  /// Mends all, and does no more.
  void stop();
  /// The coordinator has just sent something that it must stand by.
  void notePromise();

  /// What has happened so far that may excuse a result.
  struct Past {
    bool diskErrors = false;
    bool fullDisk = false;
    bool powerCut = false;
    int keepersKilled = 0;
    int clockSteps = 0;
  };
  [[nodiscard]] const Past& past() const { return past_; }

 private:
  enum class Kind {
    KillCoordinator,
    KillAgent,
    KillKeeper,
    KillAgentWithKeepers,
    TerminateAgent,
    FreezeCoordinator,
    FreezeAgent,
    CutPower,
    FillDisk,
    FailWrites,
    FailSyncs,
    StepClock,
    StallLink,
    SeverLink,
    Count
  };

  void scheduleNext();
  void strike(Kind kind, SimulatedMachine& machine);
  void strikeAgent(Kind kind, SimulatedMachine& machine);
  void strikeDisk(Kind kind, SimulatedDisk& disk);
  void killKeeper(SimulatedKeeper& keeper);
  /// With the kinds that end the coordinator in the middle of an action.
  void perhapsCrash(std::size_t oneIn);

  Lab& lab_;
  Chance& chance_ = lab_.timeline.chance;
  std::set<Kind> kinds_;
  double longestCalm_ = 1 + chance_.upTo(4).count();
  Past past_;
};

}  // namespace evenkeel::faults
