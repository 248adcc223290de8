#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/policies/policies.h"
#include "engine/scheduler/scheduler.h"
#include "learn/predict/learner.h"

namespace evenkeel::test {

/// Devices named KIND-0, KIND-1 and so on.
std::vector<Device> devicesOf(std::vector<Device> devices);

/// Runs the scheduler against pretend jobs, and checks its invariants after every step.
class Harness {
 public:
  struct Run {
    JobId job;
    std::string command;
    std::string device;
    double start = 0;
    double end = 0;
    AttemptResult result;
  };

  explicit Harness(std::vector<Device> devices, Bytes memory = {});

  BatchId submit(const std::vector<std::string>& commands, BatchSpec spec = {});
  BatchId submitJobs(const std::vector<JobSpec>& jobs, BatchSpec spec, Intake intake = Intake::Sealed);
  /// With a spec, the jobs are a new part.
  void append(BatchId batch, std::vector<JobSpec> jobs, const std::optional<BatchSpec>& spec = {});
  /// Teaches the learner the true time of each command on each kind, several times over.
  void teach(const std::vector<std::string>& commands);
  void runUntil(double time);
  /// Returns the time that it took.
  double finish();
  /// Ends a running attempt now, as a crash would.
  void interrupt(AttemptId attempt);

  [[nodiscard]] const Run& firstRunOf(JobId job) const;

  /// By default a command's last word is its time.
  std::function<double(const std::string& command, const Device& device)> seconds;
  std::function<bool(const std::string& command, const Device& device)> fails;
  std::function<bool(AttemptId)> saves;
  /// Adds to the result of a run, as it starts.
  std::function<void(Run& run, const Device& device)> measures = [](Run&, const Device&) {};
  Learner learner;
  Scheduler scheduler{learner, makePolicy};
  double now = 0;
  std::vector<Run> runs;
  std::map<JobId, JobState> states;
  std::vector<std::string> notices;

 private:
  void settle();
  void start(const effect::Start& start);
  void save(AttemptId attempt);
  void apply(const effect::Any& any);
  /// Of that job, or with number 0 of its whole batch.
  void changeStates(JobId jobs, std::initializer_list<JobState> from, JobState to);
  void check() const;

  std::map<AttemptId, std::size_t> running_;
  BatchId lastBatch_;
};

}  // namespace evenkeel::test
