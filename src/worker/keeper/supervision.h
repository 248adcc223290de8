#pragma once

#include <array>
#include <functional>

#include "base/system/clock.h"
#include "base/system/processes.h"
#include "protocol/socket/channel.h"
#include "worker/keeper/checkpoint_files.h"
#include "worker/keeper/event_counter.h"
#include "worker/keeper/output_spool.h"
#include "worker/keeper/program_link.h"

namespace evenkeel {

/// What outlasts one attempt.
struct KeeperState {
  Channel agent{passedDescriptor(0)};
  Descriptor lock = passedDescriptor(1);
  Descriptor signals;
  bool leaving = false;
  bool hasCounters = EventCounter::available(EventCounter::kInstructions);
};

/// One attempt, from fetching its files to its last process's end.
class Supervision {
 public:
  Supervision(KeeperState& keeper, const Home& home, const message::Launch& launch);

  message::Ended run();
  /// A job may leave processes behind on purpose, as under GNU parallel. Their output is still kept.
  void serveLeftovers();

 private:
  struct ChoreReport {
    bool succeeded = false;
    std::string text;
    bool spoilt = false;
  };

  /// Does the work in a process of its own, so that orders and the lease are heeded meanwhile.
  ChoreReport runChore(const std::function<void()>& work);
  ChoreReport runRelay(const char* action, const std::vector<std::string>& words = {});
  /// A chore that the attempt cannot do without.
  bool require(const ChoreReport& report);
  void handInOutputs();
  /// Those that it made or changed in its scratch folder.
  [[nodiscard]] std::vector<std::string> filesWritten() const;
  bool prepare();
  bool noteInputs();
  void start();
  void fail(std::string_view cause, int exitCode);
  void runJob();
  void watch();
  void reportPace();
  void keepToLease();

  [[nodiscard]] Seconds runTime() const { return awakeTime() - started_ - stalledFor_; }
  /// Only an agent on another machine than the coordinator's gives leases.
  [[nodiscard]] bool remote() const { return launch_.leaseEnd.has_value(); }
  [[nodiscard]] bool stalled() const { return spools_[0].stalled() || spools_[1].stalled(); }
  [[nodiscard]] bool outputFinished() const { return spools_[0].finished() && spools_[1].finished(); }
  void awaitUntil(Seconds patience, const std::function<bool()>& done);
  /// Returns whether `other` can be read.
  bool await(Seconds most, int other = -1);
  void leave();
  void readAgent(bool readable);
  void readSignals();
  void endAllProcesses();
  void collectOutput();

  // In supervision_moves.cpp.
  bool unpack();
  void equip(message::Launch& launch);
  void hearProgram();
  void hearLastWords();
  void resumeProgram();
  void saveProgram(const std::string& identity);
  /// Returns how soon to call it again.
  Seconds askToSave();
  /// After a job that saves itself has exited. Returns whether it must be started again here.
  bool packItsFolder();
  bool secure(const StateSource& state);
  void giveUpSaving(const std::string& cause);
  void refuseToResume(const std::string& cause, bool spoilt = false);

  KeeperState& keeper_;
  const Home& home_;
  const message::Launch& launch_;
  std::array<OutputSpool, 2> spools_;
  Seconds leaseEnd_;
  bool paused_ = false;
  bool ran_ = false;
  Seconds started_{};
  Seconds stalledFor_{};
  pid_t job_ = 0;  ///< Zero once it has exited.
  pid_t chore_ = 0;
  int choreStatus_ = 0;
  bool anyProcess_ = false;
  std::optional<Outcome> stopAs_;
  AttemptResult result_;
  Versions inputs_;

  std::optional<EventCounter> counter_;
  Seconds paceDue_ = kForever;
  Seconds lastPace_{};
  std::uint64_t lastCount_ = 0;

  std::optional<CheckpointFiles> files_;
  std::optional<ProgramLink> link_;
  bool resuming_ = false;
  bool greeted_ = false;
  std::optional<Seconds> saveAsked_;
  std::optional<Seconds> signalled_;  ///< When, in its run time.
  bool signalDue_ = false;
  bool statusHidden_ = false;  ///< The signal went to a process other than the one whose status we get.
  bool saved_ = false;
};

}  // namespace evenkeel
