#pragma once

#include "lab.h"
#include "worker/keeper/captured_output.h"

namespace evenkeel::faults {

/// Stands in for a keeper and its job's processes. What the job prints goes through the production code.
class SimulatedKeeper {
 public:
  SimulatedKeeper(Lab& lab, SimulatedMachine& machine, std::shared_ptr<Connection> agent);
  SimulatedKeeper(const SimulatedKeeper&) = delete;
  SimulatedKeeper& operator=(const SimulatedKeeper&) = delete;
  ~SimulatedKeeper() { process_->kill(); }

  /// Its job runs on.
  void kill();
  void killWithJob();

  [[nodiscard]] bool alive() const { return process_->alive(); }
  /// Whether its job has a process that is not paused.
  [[nodiscard]] bool works() const;
  [[nodiscard]] const message::Launch& launch() const { return launch_; }

 private:
  void obey(const message::KeeperOrder& order);
  void begin(const message::Launch& launch);
  void tick();
  void save();
  void end(Outcome outcome);

  Lab& lab_;
  SimulatedMachine& machine_;
  std::shared_ptr<Connection> agent_;
  std::shared_ptr<Process> process_;
  Timer timer_;
  message::Launch launch_;
  Work work_;
  std::optional<CapturedOutput> output_;  ///< Empty unless it has a job.
  int step_ = 0;
  int firstStep_ = 0;
  bool saveAsked_ = false;
  bool suspended_ = false;
};

}  // namespace evenkeel::faults
