#include "server/admission.h"

#include <fmt/core.h>

#include <algorithm>

namespace evenkeel {
namespace {

bool detailed(const JobSpec& job) { return !job.command.inputs.empty() || !job.command.clues.empty(); }

}  // namespace

void Admission::admit(const BatchRecord& batch, std::vector<Job> jobs) {
  submit(batch, {.jobs = std::move(jobs)}, {});
}

void Admission::submit(const BatchRecord& batch, Submission submission,
                       std::span<const OpenAttempt> openAttempts) {
  submission.id = batch.id;
  submission.spec = batch.spec;
  submission.submitted = batch.submitted;
  submission.haltStatus = batch.haltStatus;
  std::vector<BatchId> failed = batch.spec.after;
  std::erase_if(failed, [&](BatchId earlier) { return !hasFailed(earlier); });
  joblogs_.follow(batch);
  scheduler_.advanceTo(journal_.now());
  scheduler_.submit(std::move(submission), openAttempts);
  folders_.askAbout(batch.spec.needs);
  for (const BatchId earlier : failed) scheduler_.cancelAfterFailure(batch.id, earlier);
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
      recorder_.closeBatch(id, batch.counts);
    } catch (const Spoilt& damage) {
      context_.host.log(fmt::format("the joblog of batch {} is not completed: {}", id.value, damage.what()));
    }
  }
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
  std::vector<Job>& jobs = loading.submission.jobs;
  try {
    if (!loading.batch) jobs.reserve(loading.batch.emplace(store.batch(id)).counts.total());
    std::vector<JobRecord> page =
        store.jobsFrom({id, static_cast<JobNumber>(jobs.size() + 1)}, context_.slice);
    for (JobRecord& job : page) take(job, loading);
    if (page.size() == context_.slice) return true;
    loading.submission.moveStates = store.moveStates(id);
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
  Job& taken = loading.submission.jobs.emplace_back(Job{
      std::move(job.spec), running ? JobState::Queued : job.state, static_cast<std::uint16_t>(job.failures)});
  if (job.attempts.empty()) return;
  const AttemptRecord& last = job.attempts.back();
  if (!last.result) {
    return loading.openAttempts.push_back({last.id, job.id, last.devices, last.kind, last.variant,
                                           last.slotNumber, last.started, last.cancelling});
  }
  const auto device = scheduler_.world().fleet.find(last.devices[0]);
  if (last.result->succeeded()) {
    if (device) loading.submission.devicesWithSuccess.insert(*device);
  } else if (last.result->outcome == Outcome::Exited || last.result->outcome == Outcome::Signalled) {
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
    jobs.push_back(batch.jobs[jobs.size()].spec);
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
    if (revision.anyDetailedBefore || detailed(job))
      journal_.add([id, job](Store& store) { store.reviseJob(id, job); });
  }
  if (revision.written < jobs.size()) return true;
  journal_.add(
      [id = revision.id, clues = revision.spec->clues](Store& store) { store.reviseClues(id, clues); });
  scheduler_.release(revision.id, [&](BatchSpec& spec, std::span<Job> all) {
    spec.clues = revision.spec->clues;
    for (std::size_t i = 0; i < jobs.size(); ++i) all[i].spec = std::move(jobs[i]);
  });
  recorder_.absorb();
  return false;
}

}  // namespace evenkeel
