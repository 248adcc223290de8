#include "server/admission.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/domain/limits.h"

namespace evenkeel {
namespace {

MemoryFloor floorOf(const JobRecord& job) {
  MemoryFloor floor;
  for (const AttemptRecord& attempt : job.attempts) {
    if (attempt.result) floor.raise(attempt.result->lack, attempt.result->needed);
  }
  return floor;
}

bool detailed(const JobSpec& job) { return !job.command.inputs.empty() || !job.command.clues.empty(); }

}  // namespace

void Admission::admit(const BatchRecord& batch, JobList jobs) {
  submit(batch, {.jobs = std::move(jobs)}, {});
}

void Admission::append(BatchId id, JobList jobs, const std::optional<BatchSpec>& spec) {
  scheduler_.advanceTo(journal_.now());
  if (spec) {
    scheduler_.setSpecs(id, {{scheduler_.world().batches.at(id).laterSpecs.size() + 1, *spec}});
    folders_.askAbout(spec->needs);
  }
  scheduler_.append(id, std::move(jobs));
  recorder_.absorb();
}

void Admission::recall(JobId id) {
  const JobList& held = scheduler_.world().batches.at(id.batch).jobs;
  if (held.forgotten().failed + held.forgotten().cancelled == 0) return;
  for (const JobId job : id.number == 0 ? journal_.store().unsuccessfulJobs(id.batch) : std::vector{id}) {
    // One that is recalled brings back its page, in which the others pass for done.
    if (held.holds(job.number - 1) && held[job.number - 1].state != JobState::Done) continue;
    JobRecord record = journal_.store().job(job);
    scheduler_.recall(job, {std::move(record.spec), record.state}, floorOf(record));
  }
}

void Admission::submit(const BatchRecord& batch, Submission submission,
                       std::span<const OpenAttempt> openAttempts) {
  submission.id = batch.id;
  submission.spec = batch.spec;
  submission.submitted = batch.submitted;
  submission.haltStatus = batch.haltStatus;
  submission.controls = batch.controls;
  for (const BatchSpec& spec : submission.laterSpecs) folders_.askAbout(spec.needs);
  std::vector<BatchId> failed = batch.spec.after;
  std::erase_if(failed, [&](BatchId earlier) { return !hasFailed(earlier); });
  joblogs_.follow(batch);
  scheduler_.advanceTo(journal_.now());
  scheduler_.submit(std::move(submission), openAttempts);
  folders_.askAbout(batch.spec.needs);
  for (const BatchId earlier : failed) scheduler_.cancelAfterFailure(batch.id, earlier);
  tethers_.watch(batch.id);
  recorder_.absorb();
}

bool Admission::hasFailed(BatchId id) {
  if (scheduler_.world().batches.contains(id)) return false;
  // Its end may be among the changes that wait.
  journal_.commit();
  try {
    const auto batch = journal_.store().findBatch(id);
    return batch && (!batch->ended || batch->exitStatus() != 0);
  } catch (const Spoilt&) {
    return true;
  }
}

void Admission::restoreAll() {
  for (const BatchId id : journal_.store().batchesOwingJoblogs()) {
    try {
      const BatchRecord batch = journal_.store().batch(id);
      joblogs_.follow(batch);
      recorder_.closeBatch(id, batch.counts, false);
    } catch (const Spoilt& damage) {
      context_.host.log(fmt::format("the joblog of batch {} is not completed: {}", id.value, damage.what()));
    }
  }
  for (const BatchId id : journal_.store().batchesOwingNotifying()) recorder_.notifyOfEnd(id);
  for (const BatchId id : journal_.store().unfinishedBatches()) {
    for (Loading loading{id}; restoreSome(loading);) {
    }
  }
}

void Admission::restore(BatchId id, const Loop::Action& done) {
  restoring_ = true;
  context_.inSlices([this, done, loading = std::make_shared<Loading>(Loading{id})] {
    try {
      restoring_ = restoreSome(*loading);
    } catch (const Error& failure) {
      abandon(loading->id, failure.what());
      restoring_ = false;
    }
    if (!restoring_) done();
    return restoring_;
  });
}

bool Admission::restoreSome(Loading& loading) {
  Store& store = journal_.store();
  const BatchId id = loading.id;
  const JobList& jobs = loading.submission.jobs;
  try {
    if (!loading.batch) loading.batch = store.batch(id);
    std::vector<JobRecord> page =
        store.jobsFrom({id, static_cast<JobNumber>(jobs.size() + 1)}, context_.slice);
    const bool stream =
        loading.batch->controls.open() || loading.batch->counts.total() > limits::kJobsPerBatch;
    for (JobRecord& job : page) {
      take(job, loading);
      if (stream) loading.submission.jobs.forgetIfEnded(job.id.number);
    }
    if (page.size() == context_.slice) return true;
    loading.submission.moveStates = store.moveStates(id);
    loading.submission.laterSpecs = store.laterSpecs(id);
    loading.submission.pausedJobs = store.pausedJobs(id);
  } catch (const Spoilt& damage) {
    // One damaged batch must not keep the others from running.
    abandon(id, damage.what());
    return false;
  }
  submit(*loading.batch, std::move(loading.submission), loading.openAttempts);
  return false;
}

void Admission::abandon(BatchId id, const std::string& cause) {
  journal_.add([id, now = journal_.now()](Store& store) {
    store.cancelQueuedJobs(id, std::nullopt);
    store.endBatch(id, now, store.countEndedJobs(id));
  });
  recorder_.notify(id, fmt::format("batch {} is cancelled, because {}", id.value, cause));
}

void Admission::take(JobRecord& job, Loading& loading) const {
  const bool running = job.state == JobState::Running;
  job.spec.arguments = {};
  Job& taken = loading.submission.jobs.append(Job{std::move(job.spec), running ? JobState::Queued : job.state,
                                                  static_cast<std::uint16_t>(job.failures)});
  if (job.attempts.empty()) return;
  if (const MemoryFloor floor = floorOf(job);
      (floor.memory + floor.gpuMemory).value > 0 && job.state != JobState::Done)
    loading.submission.floors[job.id.number] = floor;
  const AttemptRecord& last = job.attempts.back();
  if (!last.result) {
    return loading.openAttempts.push_back({last.id, job.id, last.devices, last.kind, last.variant,
                                           last.slotNumber, last.started, last.cancelling, last.footprint});
  }
  const auto device = scheduler_.world().fleet.find(last.devices[0]);
  if (last.result->succeeded()) {
    if (device) loading.submission.devicesWithSuccess.insert(*device);
  } else if (last.result->accusesDevice()) {
    taken.lastFailedOn = device;
  }
}

struct Admission::Revision {
  BatchId id;
  std::shared_ptr<BatchSpec> spec;
  std::shared_ptr<std::vector<JobSpec>> jobs = std::make_shared<std::vector<JobSpec>>();
  bool anyDetailedBefore = false;
  std::size_t written = 0;
};

void Admission::unblock(BatchId id) {
  context_.inSlices(
      [this, revision = std::make_shared<Revision>(Revision{id})] { return copySome(revision); });
}

bool Admission::copySome(const std::shared_ptr<Revision>& revision) {
  const auto live = scheduler_.world().batches.find(revision->id);
  if (live == scheduler_.world().batches.end()) return false;
  const Batch& batch = live->second;
  std::vector<JobSpec>& jobs = *revision->jobs;
  jobs.reserve(batch.jobs.size());
  for (const std::size_t end = std::min(jobs.size() + context_.slice, batch.jobs.size());
       jobs.size() < end;) {
    // One that has ended and been forgotten is left alone, as are those of later parts.
    jobs.push_back(batch.jobs.holds(jobs.size()) ? batch.jobs[jobs.size()].spec : JobSpec{.part = 1});
    revision->anyDetailedBefore = revision->anyDetailedBefore || detailed(jobs.back());
  }
  if (jobs.size() < batch.jobs.size()) return true;
  revision->spec = std::make_shared<BatchSpec>(batch.spec);
  context_.inBackground(context_.host.inspection(revision->jobs, revision->spec),
                        [this, revision](const Loop::Failure&) {
                          context_.inSlices([this, revision] { return reviseSome(*revision); });
                        });
  return false;
}

bool Admission::reviseSome(Revision& revision) {
  const auto live = scheduler_.world().batches.find(revision.id);
  if (live == scheduler_.world().batches.end() || !live->second.held) return false;
  std::vector<JobSpec>& jobs = *revision.jobs;
  for (const std::size_t end = std::min(revision.written + context_.slice, jobs.size());
       revision.written < end;) {
    const JobSpec& job = jobs[revision.written++];
    const JobId id{revision.id, static_cast<JobNumber>(revision.written)};
    if (job.part == 0 && live->second.jobs.holds(id.number - 1) &&
        live->second.job(id.number).spec.part == 0 && (revision.anyDetailedBefore || detailed(job)))
      journal_.add([id, job](Store& store) { store.reviseJob(id, job); });
  }
  if (revision.written < jobs.size()) return true;
  journal_.add(
      [id = revision.id, clues = revision.spec->clues](Store& store) { store.reviseClues(id, clues); });
  scheduler_.release(revision.id, [&](BatchSpec& spec, JobList& all) {
    spec.clues = revision.spec->clues;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (jobs[i].part == 0 && all.holds(i) && all[i].spec.part == 0) all[i].spec = std::move(jobs[i]);
    }
  });
  recorder_.absorb();
  return false;
}

}  // namespace evenkeel
