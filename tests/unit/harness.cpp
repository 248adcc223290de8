#include "harness.h"

#include <algorithm>
#include <stdexcept>

#include "base/domain/overloaded.h"
#include "worker/discovery/devices_file.h"

namespace evenkeel::test {
namespace {

void require(bool holds, const char* invariant) {
  if (!holds) throw std::logic_error(std::string("broken invariant: ") + invariant);
}

}  // namespace

std::vector<Device> devicesOf(std::vector<Device> devices) {
  nameDevices(devices);
  return devices;
}

Harness::Harness(std::vector<Device> devices, Bytes memory)
    : seconds([](const std::string& command, const Device&) {
        return std::stod(command.substr(command.rfind(' ') + 1));
      }),
      fails([](const std::string&, const Device&) { return false; }) {
  scheduler.setInventory({devicesOf(std::move(devices)), memory});
}

BatchId Harness::submit(const std::vector<std::string>& commands, BatchSpec spec) {
  std::vector<JobSpec> jobs(commands.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i].command.text = commands[i];
  return submitJobs(jobs, std::move(spec));
}

BatchId Harness::submitJobs(const std::vector<JobSpec>& jobs, BatchSpec spec) {
  scheduler.check(spec);
  Submission submission{{++lastBatch_.value}, std::move(spec), Instant{Seconds{now}}};
  for (const JobSpec& job : jobs) {
    submission.jobs.push_back({job});
    states[{lastBatch_, static_cast<std::uint32_t>(submission.jobs.size())}] = JobState::Queued;
  }
  scheduler.submit(std::move(submission));
  return lastBatch_;
}

void Harness::teach(const std::vector<std::string>& commands) {
  for (int round = 0; round < 6; ++round) {
    for (const DeviceState& state : scheduler.world().fleet.devices()) {
      for (const std::string& command : commands) {
        learner.learn({.command = {command},
                       .kind = state.device.kind,
                       .elapsed = Seconds{seconds(command, state.device)}});
      }
    }
  }
}

void Harness::start(const effect::Start& start) {
  const World& world = scheduler.world();
  const Batch& batch = world.batches.at(start.job.batch);
  const DeviceState& device = world.fleet[start.devices[0]];
  require(states.at(start.job) == JobState::Queued, "only a queued job starts");
  require(device.online && !device.drained, "no job starts on a drained device");
  states[start.job] = JobState::Running;

  const std::string& command = batch.job(start.job.number).spec.command.text;
  const bool failing = fails(command, device.device);
  const double needed = failing ? 0.001 : seconds(command, device.device);
  const double taken = std::min(needed, batch.spec.timeout.value_or(kForever).count());
  running_[start.attempt] = runs.size();
  runs.push_back(
      {start.job,
       command,
       device.device.name,
       now,
       now + taken,
       {.outcome = taken < needed ? Outcome::TimedOut : Outcome::Exited, .exitCode = failing ? 1 : 0}});
}

void Harness::interrupt(AttemptId attempt) {
  Run& run = runs[running_.at(attempt)];
  run.end = now;
  run.result.outcome = Outcome::Interrupted;
}

void Harness::settle() {
  scheduler.dispatch();
  for (const effect::Any& any : scheduler.takeEffects()) {
    std::visit(Overloaded{[&](const effect::Cut& e) {
                            states[{e.job.batch, e.job.number + 1}] = JobState::Queued;
                          },
                          [&](const effect::Start& e) { start(e); },
                          [&](const effect::Stop& e) { interrupt(e.attempt); },
                          [&](const effect::JobChanged& e) {
                            require(states.at(e.job) != JobState::Done, "a finished job stays finished");
                            states[e.job] = e.state;
                          },
                          [&](const effect::QueueCancelled& e) {
                            for (auto& [job, state] : states) {
                              if (job.batch == e.batch && state == JobState::Queued)
                                state = JobState::Cancelled;
                            }
                          },
                          [&](const effect::Notice& e) { notices.push_back(e.text); }, [](const auto&) {}},
               any);
  }
  checkDevices();
  checkBatches();
}

void Harness::checkDevices() const {
  const World& world = scheduler.world();
  require(world.attempts.size() == running_.size(), "an attempt lasts until its process is gone");
  require(world.fleet.machines()[0].memory.value == 0 ||
              world.fleet.machines()[0].usedMemory <= world.fleet.machines()[0].memory,
          "the machine's memory suffices");
  for (const DeviceState& state : world.fleet.devices()) {
    int slots = 0;
    Bytes memory;
    for (const AttemptId id : state.attempts) {
      const Needs& needs = world.batches.at(world.attempts.at(id).job.batch).spec.needs;
      slots += needs.slots;
      memory += memoryNeededOn(state.device, needs);
    }
    require(slots == state.usedSlots + state.overbookedSlots, "slots are counted");
    require((state.device.type == DeviceType::Gpu ? slots : state.usedSlots) <= state.device.slots,
            "slots suffice");
    require(state.device.memory.value == 0 || memory <= state.device.memory, "a device's memory suffices");
  }
}

void Harness::checkBatches() const {
  for (const auto& [id, batch] : scheduler.world().batches) {
    JobCounts counts;
    for (JobNumber job = 1; job <= batch.jobs.size(); ++job) {
      ++counts.of(batch.job(job).state);
      require(batch.job(job).state == states.at({id, job}), "the effects tell every change");
    }
    require(counts == batch.counts, "jobs are counted");
    require(counts.queued == batch.waiting.size() + batch.requeued.size(), "a queued job is in one queue");
    require(counts.running == batch.attempts.size(), "a running job has one attempt");
    require(!batch.held || counts.running == 0, "a held batch runs nothing");
    require(
        batch.spec.needs.maxRunning == 0 || static_cast<int>(counts.running) <= batch.spec.needs.maxRunning,
        "-j is kept");
  }
}

void Harness::runUntil(double time) {
  for (settle(); !scheduler.world().batches.empty(); settle()) {
    const auto first = std::min_element(running_.begin(), running_.end(), [&](auto a, auto b) {
      return runs[a.second].end < runs[b.second].end;
    });
    const double ends = first == running_.end() ? kForever.count() : runs[first->second].end;
    const double next =
        std::min(ends, scheduler.wakeTime().value_or(Instant{kForever}).time_since_epoch().count());
    require(!running_.empty() || time < kForever.count(), "something runs while jobs wait");
    if (next > time) break;
    scheduler.advanceTo(Instant{Seconds{now = next}});
    if (next < ends) continue;
    Run& run = runs[first->second];
    run.result.elapsed = Seconds{run.end - run.start};
    // Every report comes twice, as it may after a reconnection.
    for (int report = 0; report < 2; ++report) scheduler.attemptEnded(first->first, run.result);
    running_.erase(first);
  }
  if (time < kForever.count()) scheduler.advanceTo(Instant{Seconds{now = time}});
}

double Harness::finish() {
  const double start = now;
  runUntil(kForever.count());
  return now - start;
}

const Harness::Run& Harness::firstRunOf(JobId job) const {
  const auto found = std::find_if(runs.begin(), runs.end(), [&](const Run& run) { return run.job == job; });
  require(found != runs.end(), "the job has run");
  return *found;
}

}  // namespace evenkeel::test
