#include "promises.h"

#include <algorithm>

#include "base/domain/environment.h"
#include "record/store/attempt_output.h"
#include "record/tables/joblog.h"

namespace evenkeel::faults {
namespace {

bool covers(const std::set<std::uint32_t>& jobs, std::uint32_t number) {
  return jobs.contains(0) || jobs.contains(number);
}

}  // namespace

Records Promises::openRecords() const {
  return Records(lab_.home.database(), lab_.here().disk, lab_.here().clock);
}

void Promises::checkLaunch(const message::Launch& launch) const {
  const std::string device(valueIn(launch.context.environment, "EVENKEEL_DEVICE").value());
  require(!drained.contains(device), "job {} starts on {}, which is drained", toString(launch.job), device);
  for (const BatchStory& story : batches) {
    if (story.id != launch.job.batch) continue;
    require(!covers(story.cancelled, launch.job.number), "job {} starts after it was cancelled",
            toString(launch.job));
    require(!covers(story.paused, launch.job.number), "job {} starts while it is paused",
            toString(launch.job));
    require(!story.endedWith || revivable(story), "job {} starts after its batch was said to have ended",
            toString(launch.job));
  }
}

void Promises::notePrune() {
  Records records = openRecords();
  for (const BatchStory& story : batches) {
    if (story.id && !records.findBatch(*story.id)) pruned_.insert(*story.id);
  }
}

void Promises::checkAll() const {
  for (const BatchStory& story : batches) checkBatch(story);
  Records records = openRecords();
  std::set<std::string> firstCommands;
  for (const BatchId id : records.latestBatches(1000))
    require(firstCommands.insert(records.job({id, 1}).spec.command.text).second, "batch {} was queued twice",
            id.value);
  for (const BatchId id : pruned_)
    require(!records.findBatch(id), "batch {} is back after it was pruned", id.value);
  std::size_t imported = 0;
  records.forEachExample([&](const Example& example) { imported += example.kind == "imported" ? 1 : 0; });
  require(imported == runsImported.value_or(imported), "{} imported runs are known", imported);
}

void Promises::checkBatch(const BatchStory& story) const {
  if (!story.id) return;
  Records records = openRecords();
  const auto batch = records.findBatch(*story.id);
  require(batch || pruneAsked, "batch {} was acknowledged, and is lost", story.id->value);
  if (!batch) return;
  require(batch->counts.total() == story.sent, "batch {} has {} jobs", story.id->value,
          batch->counts.total());
  require(batch->ended && batch->counts == story.endedWith.value_or(batch->counts),
          "batch {} has not ended as was said", story.id->value);
  JobCounts counts;
  records.forEachJob(*story.id, [&](const JobRecord& job) {
    ++counts.of(job.state);
    checkJob(records, story, job);
    checkEdges(records, story, job);
  });
  require(counts == batch->counts, "the jobs of batch {} do not add up to its counts", story.id->value);
  const auto notified = lab_.notified.find(story.spec.notify);
  const std::size_t runs = notified == lab_.notified.end() ? 0 : notified->second.size();
  require(
      story.spec.notify.empty() || (runs >= 1 && runs <= 1U + (revivable(story) ? retries : story.retries)),
      "batch {} has notified {} times", story.id->value, runs);
  checkJoblog(records, story);
  checkTimes(story, *batch);
}

void Promises::checkJob(Records& records, const BatchStory& story, const JobRecord& job) const {
  const Work& work = story.jobs.at(job.id.number - 1);
  const std::string name = toString(job.id);
  require(job.spec.command.text == work.command(), "job {} has another's command", name);
  const auto count = [&](const auto& test) {
    return std::count_if(job.attempts.begin(), job.attempts.end(),
                         [&](const AttemptRecord& a) { return test(a.result.value()); });
  };
  require(job.spec.argumentList() == std::vector{work.name}, "job {} has another's arguments", name);
  require(job.state != JobState::Running, "job {} still runs", name);
  require(
      count([](const AttemptResult& r) { return r.succeeded(); }) == (job.state == JobState::Done ? 1 : 0),
      "job {} has not one result", name);
  require(
      count([](const AttemptResult& r) { return r.outcome == Outcome::NotResumed && r.exitCode == 0; }) == 0,
      "job {} lost its checkpoint", name);
  if (job.state == JobState::Cancelled) {
    return require(covers(story.perhapsCancelled, job.id.number) || !story.spec.after.empty() ||
                       records.abandonedFor(job.id) || (pruneAsked && story.inGraph),
                   "job {} is cancelled, and should not be", name);
  }
  const AttemptResult& result = job.attempts.back().result.value();
  const bool excused = faults_.past().diskErrors ||
                       (faults_.past().keepersKilled >= 3 && result.outcome == Outcome::Signalled);
  if (job.state == JobState::Failed && excused) return;
  require(result.outcome == Outcome::Exited && result.exitCode == work.status, "job {} ends with {}", name,
          result.shellStatus());
  checkOutput(records, work, job);
}

void Promises::checkEdges(Records& records, const BatchStory& story, const JobRecord& job) const {
  const std::string name = toString(job.id);
  require(!story.inGraph || records.product("/work/" + story.jobs.at(job.id.number - 1).name).has_value() ==
                                (job.state == JobState::Done),
          "the output of job {} is wrongly taken for whole, or not", name);
  if (const auto cause = records.abandonedFor(job.id);
      cause && job.state == JobState::Cancelled && !pruneAsked)
    require(records.failed(*cause), "job {} was not revived with {}", name, nameOf(*cause));
  for (const Edge& edge : job.attempts.empty() ? std::span<const Edge>() : job.spec.edges()) {
    const std::optional<BatchRecord> batch = records.findBatch(edge.earlier.batch);
    if (!batch || edge.anyEnd) continue;
    require(!records.failed(edge.earlier) && records.lastAttemptOf(edge.earlier) < job.attempts[0].id,
            "job {} started before {} had succeeded", name, nameOf(edge.earlier));
  }
}

void Promises::checkOutput(Records& records, const Work& work, const JobRecord& job) const {
  OutputText printed;
  for (int step = 0; step < work.steps; ++step)
    printed.at(Work::toStandardError(step) ? 1 : 0) += work.printedAt(step);
  for (const Stream stream : {Stream::Out, Stream::Err}) {
    AttemptOutput output(records, lab_.home, job.attempts.back(), stream, lab_.here().disk);
    std::string kept;
    for (std::string more; !(more = output.read({kept.size()}, {1 << 20})).empty();) kept += more;
    const std::string& expected = printed.at(static_cast<std::size_t>(stream));
    // A prune takes the files first, and may be cut short.
    const bool inFiles =
        !lab_.here().disk.exists(lab_.home.outputFolder(job.id.batch)) && kept.size() < expected.size();
    require(kept == expected || (pruneAsked && inFiles), "job {} has {} of its {} bytes of output",
            toString(job.id), kept.size(), expected.size());
  }
}

void Promises::checkJoblog(Records& records, const BatchStory& story) const {
  if (story.spec.joblog.empty() || faults_.past().diskErrors || faults_.past().fullDisk) return;
  std::string expected(kJoblogHeader);
  for (const JobRecord& job : records.results(*story.id, 0)) {
    const AttemptRecord& attempt = job.attempts[0];
    expected +=
        joblogRow(job.spec, attempt.devices[0], attempt.startDate, *attempt.result, job.commandOf(attempt));
  }
  const std::string& written = lab_.here().disk.content(story.spec.joblog);
  require(written == expected, "the joblog of batch {} is\n{}and the record has\n{}", story.id->value,
          written, expected);
}

void Promises::checkTimes(const BatchStory& story, const BatchRecord& batch) const {
  constexpr Seconds kSlack{1.5};
  require(!story.dates || (batch.submitDate > story.dates->first - kSlack &&
                           batch.submitDate < story.dates->second + kSlack),
          "the date of batch {} is not the clock's", batch.id.value);
  // Across a restart of the machine, only the date can tell how much time has passed.
  const bool unknowable = faults_.past().powerCut && faults_.past().clockSteps > 0;
  require(*batch.ended >= batch.submitted && (unknowable || batch.elapsed <= lab_.timeline.now()),
          "batch {} took {} s", batch.id.value, (*batch.ended - batch.submitted).count());
}

}  // namespace evenkeel::faults
