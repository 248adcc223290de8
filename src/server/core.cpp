#include "server/core.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/domain/overloaded.h"
#include "base/domain/text.h"
#include "base/system/clock.h"
#include "base/system/files.h"
#include "base/system/service_log.h"
#include "client/inspect/command_inspector.h"
#include "engine/policies/policies.h"
#include "protocol/cluster/slurm.h"
#include "server/launch.h"

namespace evenkeel {
namespace {

constexpr Seconds kPauseRecheck{0.25};
/// Left for the record and for the output of the jobs that are running.
constexpr std::uint64_t kDiskReserve = std::uint64_t{32} << 20;

/// Freeing a large file takes long, and happens only when it is closed.
void removeInBackground(const std::string& path) {
  Descriptor file = tryOpen(path, O_RDONLY);
  if (file && ::unlink(path.c_str()) == 0) std::thread([closing = std::move(file)] {}).detach();
}

}  // namespace

Core::Core(const Home& home) : home_(home), store_(home.database()), scheduler_(predictor_, makePolicy) {
  makeFolders(home.state + "/output");
  store_.forEachExample([&](const Example& example) { learner_.learn(example); });
  store_.forEachDelayExample([&](const DelayExample& example) { scheduler_.estimator().recall(example); });
  for (const AbilityExample& example : store_.abilityExamples()) scheduler_.estimator().recall(example);
  for (const PaceExample& example : store_.paceExamples()) scheduler_.estimator().recall(example);
  for (const auto& [kind, speeds] : store_.speeds()) assumeSpeeds(kind, speeds);
  reloadModel();
  scheduler_.continueAfter(store_.lastAttempt());
  scheduler_.estimator().continueAfter(store_.lastExample());
}

void Core::assumeSpeeds(const std::string& kind, const Speeds& speeds) {
  learner_.assumeSpeed(kind, speeds.overall());
  scheduler_.estimator().assumeFlops(kind, speeds.floatOperations);
}

void Core::greet(const message::Hello& hello) {
  scheduler_.advanceTo(currentTime());
  // A typing mistake in devices.toml does not take the devices from the work that is under way.
  if (hello.inventoryError.empty()) scheduler_.setInventory(hello.inventory);
  if (!std::exchange(hello_, hello)) {
    restoreMachines();
    for (const BatchId id : store_.unfinishedBatches()) restoreOrCancel(id);
  }
  reconcile("", hello);
}

void Core::reconcile(const std::string& machine, const message::Hello& hello) {
  dispatchDue_ = true;
  devicesNoted_.clear();
  for (const std::string& name : store_.drainedDevices()) {
    if (const auto device = world().fleet.find(name); device && machineOf(name) == machine)
      scheduler_.setDrained(*device, true);
  }
  if (hello.answersRescan) return;
  std::erase_if(awaitingRecord_, [&](const Order& order) { return order.machine == machine; });
  const std::set<AttemptId> known(hello.attempts.begin(), hello.attempts.end());
  for (const auto& [id, attempt] : world().attempts) {
    if (hostName(attempt) == machine && (attempt.stopping || !known.contains(id)))
      orders_.push_back({machine, message::Stop{id, attempt.stopping.value_or(Outcome::Interrupted)}});
    if (hostName(attempt) == machine && attempt.pendingMove) orders_.push_back({machine, message::Save{id}});
  }
  for (const AttemptId id : known) {
    if (attemptOn(machine, id) == nullptr)
      orders_.push_back({machine, message::Stop{id, Outcome::Interrupted}});
  }
}

const Attempt* Core::attemptOn(const std::string& machine, AttemptId id) const {
  const auto found = world().attempts.find(id);
  return found != world().attempts.end() && hostName(found->second) == machine ? &found->second : nullptr;
}

void Core::attemptEnded(const std::string& machine, message::Ended ended) {
  scheduler_.advanceTo(currentTime());
  resultsTaken_[machine].push_back(ended.attempt);
  const Attempt* attempt = attemptOn(machine, ended.attempt);
  if (attempt == nullptr) return;
  ended.result.fault = printable(ended.result.fault, 500);
  const bool movable = world().batches.at(attempt->job.batch).movable(attempt->job.number);
  if (!machine.empty() || movable) collectOutputs(*attempt, ended.result);
  // It may have made one just before it died.
  if (movable && (ended.result.outcome != Outcome::Moved || attempt->stopping)) {
    for (const char* ending : {"", ".part"})
      obsoleteCheckpoints_.push_back(home_.output(attempt->job, attempt->id, Stream::Checkpoint) + ending);
  }
  scheduler_.attemptEnded(ended.attempt, ended.result);
}

void Core::restore(BatchId id) {
  const BatchRecord batch = store_.batch(id);
  Submission submission{id, batch.spec, batch.submitted, {}, batch.haltStatus, store_.moveStates(id)};
  submission.jobs.reserve(batch.counts.total());
  std::vector<OpenAttempt> openAttempts;
  store_.forEachJob(id, [&](JobRecord& job) {
    const bool running = job.state == JobState::Running;
    submission.jobs.push_back({std::move(job.spec), running ? JobState::Queued : job.state,
                               static_cast<std::uint16_t>(job.failures)});
    const auto last = job.attempts.empty() ? std::nullopt : job.attempts.back().result;
    if (last && !last->succeeded() &&
        (last->outcome == Outcome::Exited || last->outcome == Outcome::Signalled)) {
      submission.jobs.back().lastFailedOn = world().fleet.find(job.attempts.back().devices[0]);
    }
    if (!running) return;
    const AttemptRecord& open = job.attempts.back();
    openAttempts.push_back({open.id, job.id, open.devices, open.kind, open.variant, open.slotNumber,
                            open.started, open.cancelling});
  });
  joblogs_.follow(batch);
  admit(std::move(submission), openAttempts);
}

/// One damaged batch must not keep the others from running.
void Core::restoreOrCancel(BatchId id) {
  try {
    restore(id);
  } catch (const Spoilt& damage) {
    changes_.emplace_back([this, id] {
      store_.cancelQueuedJobs(id, std::nullopt);
      store_.endBatch(id, currentTime());
    });
    notify(id, fmt::format("batch {} is cancelled, because {}", id.value, damage.what()));
    record(Store::Durability::AtOnce);
  }
}

void Core::admit(Submission submission, std::span<const OpenAttempt> openAttempts) {
  const BatchId id = submission.id;
  std::vector<BatchId> failed = submission.spec.after;
  std::erase_if(failed, [&](BatchId earlier) {
    const auto outcome = store_.findBatch(earlier);
    return !outcome || !outcome->ended || outcome->exitStatus() == 0;
  });
  scheduler_.submit(std::move(submission), openAttempts);
  dispatchDue_ = true;
  absorbEffects();
  for (const BatchId earlier : failed) scheduler_.cancelAfterFailure(id, earlier);
}

void Core::observe(const std::string& machine, const message::Telemetry& telemetry) {
  scheduler_.advanceTo(currentTime());
  for (std::size_t i = 0; i < std::min(telemetry.devices.size(), telemetry.loads.size()); ++i) {
    const auto device =
        world().fleet.find(machine.empty() ? telemetry.devices[i] : machine + "/" + telemetry.devices[i]);
    if (device) scheduler_.observeLoad(*device, telemetry.loads.at(i));
  }
}

void Core::interruptAll(bool gently) {
  for (const auto& [id, attempt] : world().attempts) {
    const bool saves =
        gently && !attempt.stuck && world().batches.at(attempt.job.batch).movable(attempt.job.number);
    orders_.push_back({hostName(attempt),
                       saves ? message::Any(message::Save{id}) : message::Stop{id, Outcome::Interrupted}});
  }
}

std::vector<Order> Core::turn(bool mayStart) {
  scheduler_.advanceTo(currentTime());
  absorbEffects();
  checkDiskSpace();
  if (!pause_.empty()) record();
  if (mayStart && pause_.empty() && (dispatchDue_ || scheduler_.dispatchDue())) {
    scheduler_.dispatch();
    absorbEffects();
    dispatchDue_ = false;
  }
  record();
  return std::exchange(orders_, {});
}

std::optional<Seconds> Core::nextTurnIn() const {
  if (!changes_.empty() || (!pause_.empty() && !world().batches.empty()) || joblogs_.behind())
    return kPauseRecheck;
  const auto wake = scheduler_.wakeTime();
  return wake && !world().batches.empty() ? std::optional(std::max(*wake - currentTime(), Seconds{0.01}))
                                          : std::nullopt;
}

void Core::absorbEffects() {
  const auto change = [this](auto write) { changes_.emplace_back(std::move(write)); };
  for (effect::Any& any : scheduler_.takeEffects()) {
    dispatchDue_ = true;
    std::visit(
        Overloaded{[&](effect::JobChanged& e) {
                     change([this, e] { store_.setJobState(e.job, e.state, e.failures); });
                   },
                   [&](effect::Retried& e) { change([this, e] { store_.requeue(e.job); }); },
                   [&](effect::QueueCancelled& e) {
                     change([this, e] { store_.cancelQueuedJobs(e.batch, e.haltStatus); });
                   },
                   [&](effect::BatchEnded& e) {
                     change([this, e] { store_.endBatch(e.batch, e.at); });
                     joblogs_.noteEnd(e.batch);
                   },
                   [&](effect::Notice& e) { notify(e.batch, e.text); },
                   [&](effect::Learned& e) {
                     change([this, example = std::move(e.example)] { store_.addExample(example); });
                   },
                   [&](effect::LearnedDelay& e) {
                     change([this, e] {
                       store_.addDelayExample(e.example, underLoad(e.example), DelayModels::kExamplesKept);
                     });
                   },
                   [&](effect::LearnedPace& e) { change([this, e] { store_.addPaceExample(e.example); }); },
                   [&](effect::Cut& e) { change([this, e] { store_.cutJob(e.job, e.piece, e.rest); }); },
                   [&](effect::LearnedAbility& e) {
                     change([this, e] { store_.addAbilityExample(e.example, AbilityExample::kKept); });
                   },
                   [&](auto& e) { absorb(e); }},
        any);
  }
  if (auto forgotten = learner_.takeForgotten(); !forgotten.empty()) {
    change([this, ids = std::move(forgotten)] {
      for (const ExampleId id : ids) store_.removeExample(id);
    });
  }
}

void Core::absorb(effect::Start& start) {
  AttemptRecord attempt{.id = start.attempt,
                        .job = start.job,
                        .kind = world().fleet[start.devices[0]].device.kind,
                        .variant = start.variant,
                        .slotNumber = start.slotNumber,
                        .started = start.at,
                        .prediction = start.prediction,
                        .follows = start.follows};
  for (const DeviceId id : start.devices) {
    const Device& device = world().fleet[id].device;
    attempt.devices.push_back(device.name);
    if (devicesNoted_.insert(id).second) changes_.emplace_back([this, device] { store_.noteDevice(device); });
  }
  awaitingRecord_.push_back({machineOf(attempt.devices[0]), launchFor(world(), start, home_)});
  if (SlurmJobs::isMember(machineOf(attempt.devices[0]))) ++slurmStarts_;
  changes_.emplace_back([this, attempt = std::move(attempt), reason = std::move(start.reason)] {
    store_.addAttempt(attempt, reason);
  });
}

void Core::absorb(const effect::Stop& stop) {
  if (stop.outcome == Outcome::Cancelled)
    changes_.emplace_back([this, stop] { store_.markCancelling(stop.attempt); });
  // A stop need not wait for the record, so that a job which fills the disk can be cancelled.
  std::erase_if(awaitingRecord_, [&](const Order& held) {
    const auto* launch = std::get_if<message::Launch>(&held.message);
    return launch != nullptr && launch->attempt == stop.attempt;
  });
  if (const auto attempt = world().attempts.find(stop.attempt); attempt != world().attempts.end())
    orders_.push_back({hostName(attempt->second), message::Stop{stop.attempt, stop.outcome}});
}

void Core::absorb(const effect::AttemptClosed& closed) {
  changes_.emplace_back([this, closed] {
    store_.closeAttempt(closed.attempt, closed.result);
    if (closed.settlesJob) store_.addResult(closed.job.batch, closed.attempt);
  });
  joblogs_.noteResult(closed.job.batch);
}

void Core::absorb(const effect::BatchUnblocked& released) {
  scheduler_.release(released.batch, [&](BatchSpec& spec, std::span<Job> all) {
    std::vector<JobSpec*> jobs;
    for (Job& job : all) jobs.push_back(&job.spec);
    const auto detailed = [](const JobSpec* job) {
      return !job->command.inputs.empty() || !job->command.clues.empty();
    };
    const bool anyBefore = std::any_of(jobs.begin(), jobs.end(), detailed);
    spec.clues = inspectJobs(jobs, spec.launch).sharedClues();
    changes_.emplace_back([this, id = released.batch, clues = spec.clues] { store_.reviseClues(id, clues); });
    for (JobId id{released.batch, 0}; const JobSpec* job : jobs) {
      ++id.number;
      if (anyBefore || detailed(job))
        changes_.emplace_back([this, id, job = *job] { store_.reviseJob(id, job); });
    }
  });
}

void Core::notify(BatchId batch, const std::string& text) {
  logEvent(fmt::format("batch {}: {}", batch.value, text));
  changes_.emplace_back([this, batch, text] { store_.addNotice(batch, text); });
}

bool Core::record(Store::Durability durability) {
  try {
    const auto writeAll = [&] {
      for (const auto& write : changes_) write();
    };
    if (!changes_.empty() && !store_.commit(syncDue_ ? Store::Durability::AtOnce : durability, writeAll)) {
      logEvent("the disk failed to sync the record, so older checkpoints are kept");
      obsoleteCheckpoints_.clear();
    }
  } catch (const Error& failure) {
    setPause(fmt::format("paused, because the record cannot be written ({})", failure.what()));
    return false;
  }
  changes_.clear();
  syncDue_ = false;
  for (const std::string& path : std::exchange(obsoleteCheckpoints_, {})) removeInBackground(path);
  if (!diskLow_) setPause("");
  std::move(awaitingRecord_.begin(), awaitingRecord_.end(), std::back_inserter(orders_));
  awaitingRecord_.clear();
  for (auto& [machine, attempts] : std::exchange(resultsTaken_, {}))
    orders_.push_back({machine, message::Recorded{std::move(attempts)}});
  for (const auto& [batch, failure] : joblogs_.catchUp()) notify(batch, "--joblog: " + failure);
  return true;
}

void Core::recordOrRefuse() {
  scheduler_.advanceTo(currentTime());
  absorbEffects();
  if (!record()) throw Error(pause_);
}

void Core::checkDiskSpace() {
  if (world().now - diskChecked_ < kPauseRecheck * 0.9) return;
  diskChecked_ = world().now;
  struct statvfs disk {};
  if (::statvfs(home_.state.c_str(), &disk) != 0 || disk.f_blocks == 0) return;
  const Bytes free{(::geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize};
  diskLow_ = free.value < std::min<std::uint64_t>(kDiskReserve, disk.f_blocks * disk.f_frsize / 20);
  if (diskLow_)
    setPause(fmt::format("paused, because the disk that holds {} is full; it resumes when there is room",
                         home_.state));
}

void Core::setPause(std::string cause) {
  if (cause.empty() != pause_.empty()) logEvent(cause.empty() ? "resumed" : cause);
  pause_ = std::move(cause);
}

}  // namespace evenkeel
