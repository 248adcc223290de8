#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "coordinator/joblog_writer.h"
#include "predict/learner.h"
#include "predict/model_predictor.h"
#include "protocol/messages.h"
#include "schedule/scheduler.h"
#include "store/store.h"
#include "system/home.h"

namespace evenkeel {

/// The scheduler joined to its record, with no sockets or timers.
///
/// Nothing is started, and no result is let go of, before the record holds it. While the record
/// cannot be written, changes wait in memory and no job starts.
class Core {
 public:
  explicit Core(const Home& home);

  /// The first greeting also restores the unfinished batches, which needs the devices.
  void greet(const message::Hello& hello);
  void attemptEnded(const message::Ended& ended);
  void observe(const message::Telemetry& telemetry);
  /// Stops all attempts, to be run again after the next start.
  void interruptAll();
  void startOnlyNested() { scheduler_.startOnlyNested(true); }

  /// Starts jobs if it may, writes the record, and returns what to tell the agent.
  std::vector<message::Any> turn(bool mayStart);
  /// How soon turn() is needed again if nothing happens.
  [[nodiscard]] std::optional<Seconds> nextTurnIn() const;

  // Requests. Each throws an Error to refuse. They are in requests.cpp.
  message::Accepted submit(const message::Submit& request, std::vector<JobSpec> jobs);
  message::Progress progress(BatchId id, bool withForecast);
  message::Done cancel(JobId id);
  message::Done retry(JobId id);
  message::Done drain(const message::Drain& request);
  message::Done import(std::vector<Lesson> lessons);
  message::Done prune(Seconds olderThan, const std::set<BatchId>& inUse);
  message::Predictions predict(const message::Predict& request);
  message::Done recordSpeeds(const message::Probed& probed);
  message::Done reloadModel();
  message::DeviceList devices();

  [[nodiscard]] const Board& board() const { return scheduler_.board(); }
  [[nodiscard]] bool unrecorded() const { return !changes_.empty(); }
  [[nodiscard]] bool greeted() const { return hello_.has_value(); }
  [[nodiscard]] bool knowsDevicesFile() const {
    return hello_ && hello_->devicesStamp == home_.devicesStamp();
  }

 private:
  void restore(BatchId id);
  void admit(Submission submission, std::span<const Survivor> survivors);
  void absorbEffects();
  void absorb(effect::Start& start);
  void absorb(const effect::Stop& stop);
  void absorb(const effect::AttemptClosed& closed);
  void absorb(const effect::BatchReleased& released);
  void notify(BatchId batch, const std::string& text);
  /// Writes the waiting changes. Returns false if the record cannot be written now.
  bool record(Store::Durability durability = Store::Durability::WithinASecond);
  /// For requests that write at once, which must come after the waiting changes.
  void recordOrRefuse();
  void checkDiskSpace();
  void setPause(std::string cause);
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
  std::vector<message::Any> awaitingRecord_;
  std::vector<AttemptId> resultsTaken_;
  std::vector<message::Any> forAgent_;
  std::string pause_;         ///< Why no job starts; empty if they do.
  bool dispatchDue_ = false;  ///< Something has changed that could let a job start.
  bool diskLow_ = false;
  Instant diskChecked_;
};

}  // namespace evenkeel
