#include "client/session/batch_events.h"

#include "base/system/clock.h"
#include "client/session/job_json.h"

namespace evenkeel {

message::Progress BatchEvents::awaitNews(std::optional<std::uint32_t> seen) {
  constexpr int kMostFailures = 5;
  constexpr Seconds kAfterAShutdown{1};
  for (int failures = 1;; ++failures) {
    try {
      return client_.ask<message::Progress>(message::Watch{batch_, seen});
    } catch (const Error&) {
      if (failures == kMostFailures) throw;
      sleepFor(kAfterAShutdown);
    }
  }
}

void BatchEvents::tellOfEnd(const JobRecord& job) {
  running_.erase(job.id.number);
  if (!told(job.id.number)) toldBeyond_.insert(job.id.number);
  while (toldBeyond_.erase(toldUpTo_ + 1) > 0) ++toldUpTo_;
  const bool ran = !job.attempts.empty() && job.state != JobState::Cancelled;
  const AttemptResult result = ran ? job.attempts.back().result.value_or(AttemptResult{}) : AttemptResult{};
  const std::optional<JobId> cause =
      job.state == JobState::Cancelled ? client_.records().abandonedFor(job.id) : std::nullopt;
  emit_(Json::object({{"event", "ended"},
                      {"job", toString(job.id)},
                      {"state", stateName(job.state)},
                      {"exit_code", job.exitStatus()},
                      {"outcome", ran ? Json(outcomeName(result.outcome)) : Json()},
                      {"device", ran ? Json(job.attempts.back().devices[0]) : Json()},
                      {"elapsed_s", ran ? Json(result.elapsed) : Json()},
                      {"output_bytes", result.stdoutSize + result.stderrSize},
                      {"cancelled_for", cause ? Json(idOf(*cause)) : Json()}}));
}

void BatchEvents::tellOfEnds(const message::Progress& progress) {
  constexpr std::size_t kPage = 1024;
  Records& records = client_.records();
  for (std::vector<JobRecord> page; !(page = records.results(batch_, results_)).empty();
       results_ += page.size()) {
    for (JobRecord& job : page) {
      // It may have been retried since.
      job.state = job.attempts.back().result.value_or(AttemptResult{}).succeeded() ? JobState::Done
                                                                                   : JobState::Failed;
      tellOfEnd(job);
    }
  }
  // Those that ended with no run have no result.
  for (JobId next{batch_, toldUpTo_ + 1};
       toldUpTo_ + toldBeyond_.size() < progress.counts.ended() && next.number <= progress.counts.total();
       next.number += kPage) {
    for (const JobRecord& job : records.jobsFrom(next, kPage)) {
      if (!told(job.id.number) && hasEnded(job.state) &&
          (job.attempts.empty() || job.state == JobState::Cancelled))
        tellOfEnd(job);
    }
  }
}

void BatchEvents::follow() {
  for (std::optional<std::uint32_t> seen;;) {
    const message::Progress progress = awaitNews(seen);
    seen = progress.counts.ended();
    for (const JobRecord& job : client_.records().runningJobs(batch_)) {
      const AttemptRecord& attempt = job.attempts.back();
      if (std::exchange(running_[job.id.number], attempt.id) != attempt.id)
        emit_(
            Json::object({{"event", "started"}, {"job", toString(job.id)}, {"device", attempt.devices[0]}}));
    }
    tellOfEnds(progress);
    for (const std::string& text : client_.records().notices(batch_, notices_))
      emit_(Json::object({{"event", "notice"}, {"batch", batch_.value}, {"text", text}}));
    if (progress.ended)
      return emit_(Json::object(
          {{"event", "batch_ended"}, {"batch", batch_.value}, {"exit_status", progress.exitStatus}}));
  }
}

}  // namespace evenkeel
