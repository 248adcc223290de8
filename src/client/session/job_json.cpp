#include "client/session/job_json.h"

namespace evenkeel {
namespace {

Json attemptJson(const AttemptRecord& attempt) {
  Json json = Json::object({{"device", attempt.devices[0]},
                            {"kind", attempt.kind},
                            {"predicted_s", attempt.prediction.median},
                            {"low_s", attempt.prediction.low()},
                            {"high_s", attempt.prediction.high()},
                            {"started_at", attempt.startDate.time_since_epoch()},
                            {"elapsed_s", attempt.elapsed},
                            {"outcome", attempt.result ? outcomeName(attempt.result->outcome) : "running"}});
  if (!attempt.follows.empty()) json.set("resumed", true);
  if (attempt.devices.size() > 1) json.set("devices", attempt.devices);
  if (attempt.result)
    json.set("cpu_s", attempt.result->cpuTime).set("peak_memory_bytes", attempt.result->peakMemory);
  if (attempt.result && attempt.result->power.value > 0) json.set("measured_watts", attempt.result->power);
  return json;
}

}  // namespace

Json batchJson(const BatchRecord& batch, const message::Progress& progress) {
  const JobCounts& counts = progress.counts;
  return Json::object(
      {{"batch", batch.id.value},
       {"eta_s", progress.ended || progress.remaining > Seconds{0} ? Json(progress.remaining) : Json()},
       {"eta_is_guess", progress.guess},
       {"ended", progress.ended},
       {"exit_status", progress.ended ? Json(progress.exitStatus) : Json()},
       {"policy", batch.spec.policy},
       {"submitted_at", batch.submitDate.time_since_epoch()},
       {"elapsed_s", batch.elapsed},
       {"waiting_for", progress.obstacle.empty() ? Json() : Json(progress.obstacle)},
       {"counts", Json::object({{"queued", counts.queued},
                                {"running", counts.running},
                                {"done", counts.done},
                                {"failed", counts.failed},
                                {"cancelled", counts.cancelled}})}});
}

Json jobJson(const JobRecord& job, const std::function<void(const AttemptRecord&, Json&)>& extend) {
  Json attempts = Json::array();
  for (const AttemptRecord& attempt : job.attempts) {
    Json json = attemptJson(attempt);
    if (extend) extend(attempt, json);
    attempts.add(json);
  }
  const bool settled = job.state == JobState::Done || job.state == JobState::Failed;
  const auto result = settled ? job.attempts.back().result : std::nullopt;
  Json json = Json::object({{"id", toString(job.id)},
                            {"command", job.command()},
                            {"state", stateName(job.state)},
                            {"exit_code", result ? Json(result->shellStatus()) : Json()}});
  if (result && result->signal != 0) json.set("signal", result->signal);
  return json.set("attempts", attempts);
}

}  // namespace evenkeel
