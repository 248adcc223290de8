#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/system/home.h"
#include "engine/scheduler/scheduler.h"
#include "learn/predict/learner.h"
#include "learn/predict/model_predictor.h"
#include "protocol/cluster/settings.h"
#include "protocol/messages/messages.h"
#include "record/store/store.h"
#include "server/folder_proofs.h"
#include "server/joblog_writer.h"

namespace evenkeel {

/// A message for the agent of that machine, whose name is empty if it is this one.
struct Order {
  std::string machine;
  message::Any message;
};

/// The scheduler joined to its record, with no sockets or timers.
///
/// Nothing is started, and no result is let go of, before the record holds it. While the record
/// cannot be written, changes wait in memory and no job starts.
class Core {
 public:
  explicit Core(const Home& home);

  /// The first greeting also restores the unfinished batches, which needs the devices.
  void greet(const message::Hello& hello);
  void attemptEnded(const std::string& machine, message::Ended ended);
  void observe(const std::string& machine, const message::Telemetry& telemetry);
  void observe(const std::string& machine, const message::Paced& paced);
  void observe(const std::string& machine, const message::NotSaved& refusal);
  /// Stops all attempts, to be run again after the next start. Gently, those that can are saved instead.
  void interruptAll(bool gently);
  void startOnlyNested() { scheduler_.startOnlyNested(true); }

  /// Starts jobs if it may, writes the record, and returns what to tell the agents.
  std::vector<Order> turn(bool mayStart);
  /// How soon turn() is needed again if nothing happens.
  [[nodiscard]] std::optional<Seconds> nextTurnIn() const;

  // Other machines. These are in core_machines.cpp.
  enum class Verdict { Welcome, TryLater, Refused };
  /// On the first Hello of a session. For a refusal it gives the cause.
  std::pair<Verdict, std::string> judge(const std::string& machine, const message::Hello& hello);
  /// Throws an Error if the session cannot go on.
  void hearFrom(const std::string& machine, const message::Any& received);
  void lose(const std::string& machine);
  /// Takes silent machines offline and ends leases. Call it a few times a second.
  void watchMachines();
  /// Reads the cluster's files again, and returns the machines that are members no more.
  std::vector<std::string> reloadCluster();
  /// Asks the machines about the folder if need be. Returns whether the batch need wait for no answer.
  bool foldersKnown(const message::Submit& request);
  message::Done probeMachines();
  message::Demand demand(const message::AskDemand& request);
  /// Whether some attempt runs where a Stop would reach it.
  [[nodiscard]] bool anyReachableAttempt() const;

  // Requests. Each throws an Error to refuse. They are in core_requests.cpp.
  message::Accepted submit(const message::Submit& request, std::vector<JobSpec> jobs);
  message::Progress progress(BatchId id, bool withForecast);
  message::Done cancel(JobId id);
  message::Done retry(JobId id);
  message::MoveProgress move(const message::Move& request);
  message::Done drain(const message::Drain& request);
  message::Done import(std::vector<Example> examples);
  message::Done prune(Seconds olderThan, const std::set<BatchId>& inUse);
  message::Predictions predict(const message::Predict& request);
  message::Done recordSpeeds(const message::Probed& probed);
  message::Done reloadModel();
  message::DeviceList devices();
  message::Agenda agenda();

  [[nodiscard]] const World& world() const { return scheduler_.world(); }
  [[nodiscard]] bool unrecorded() const { return !changes_.empty(); }
  [[nodiscard]] bool greeted() const { return hello_.has_value(); }
  [[nodiscard]] bool knowsDevicesFile() const {
    return hello_ && hello_->devicesStamp == home_.devicesStamp();
  }

 private:
  struct Remote {
    std::string instance;
    Seconds lastHeard{};
    bool connected = false;
    bool leaving = false;
    bool probing = false;
    std::map<std::string, std::string> folderFaults;
  };

  void reconcile(const std::string& machine, const message::Hello& hello);
  void restoreMachines();
  void welcome(const std::string& machine, const message::Hello& hello);
  void dismiss(const std::string& machine);
  void setOnline(const std::string& machine, bool online);
  void askAbout(const std::string& machine, const std::string& folder);
  void learnAbout(const std::string& machine, const std::string& folder, const std::string& fault);
  void writeOutput(const std::string& machine, const message::Output& output);
  void collectOutputs(const Attempt& attempt, AttemptResult& result);
  [[nodiscard]] const Attempt* attemptOn(const std::string& machine, AttemptId id) const;
  [[nodiscard]] const std::string& hostName(const Attempt& attempt) const {
    return world().fleet.hostOf(attempt.devices[0]).name;
  }
  [[nodiscard]] std::optional<std::string> machinesLeftOut(const Needs& needs) const;

  void assumeSpeeds(const std::string& kind, const Speeds& speeds);
  void restore(BatchId id);
  void restoreOrCancel(BatchId id);
  void admit(Submission submission, std::span<const OpenAttempt> openAttempts);
  void absorbEffects();
  void absorb(effect::Start& start);
  void absorb(const effect::Stop& stop);
  void absorb(const effect::Save& save);
  void absorb(const effect::MoveStateChanged& changed);
  [[nodiscard]] message::MoveProgress moveProgress(JobId id);
  void absorb(const effect::AttemptClosed& closed);
  void absorb(const effect::BatchUnblocked& released);
  void notify(BatchId batch, const std::string& text);
  /// Writes the waiting changes. Returns false if the record cannot be written now.
  bool record(Store::Durability durability = Store::Durability::WithinASecond);
  /// For requests that write at once, which must come after the waiting changes.
  void recordOrRefuse();
  void checkDiskSpace();
  void setPause(std::string cause);
  [[nodiscard]] std::optional<std::string> whyUnmodelled(const Command& command) const;
  void requireDevices() const;
  [[nodiscard]] std::vector<std::string> hintsFor(const BatchSpec& spec) const;

  Home home_;
  Store store_;
  JoblogWriter joblogs_{store_};
  Learner learner_;
  ModelPredictor predictor_{learner_};
  std::string modelFault_;
  Scheduler scheduler_;
  std::optional<message::Hello> hello_;

  std::vector<std::function<void()>> changes_;
  std::vector<Order> awaitingRecord_;
  std::vector<std::string> obsoleteCheckpoints_;
  std::map<std::string, std::vector<AttemptId>> resultsTaken_;
  std::vector<Order> orders_;
  std::set<DeviceId> devicesNoted_;

  ClusterSettings terms_;
  bool usesSlurm_ = false;
  std::string slurmTrouble_;
  std::map<std::string, Remote> remotes_;
  std::size_t slurmStarts_ = 0;
  Seconds lastWatch_{};
  FolderProofs proofs_;
  std::set<std::string> tokensAsked_;
  std::string pause_;         ///< Why no job starts; empty if they do.
  bool dispatchDue_ = false;  ///< Something has changed that could let a job start.
  bool diskLow_ = false;
  bool syncDue_ = false;
  Instant diskChecked_;
};

}  // namespace evenkeel
