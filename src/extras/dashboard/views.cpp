#include "views.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/domain/text.h"
#include "client/session/device_json.h"
#include "client/session/job_json.h"
#include "client/session/why_text.h"
#include "record/store/attempt_output.h"

namespace evenkeel {
namespace {

constexpr std::size_t kLatestBatches = 15;
constexpr std::size_t kMostUnfinished = 100;
constexpr std::size_t kJobsOnAPage = 50;
constexpr Bytes kLogTail{32 << 10};

std::vector<BatchId> batchesShown(Records& records) {
  std::vector<BatchId> ids = records.unfinishedBatches();
  ids.resize(std::min(ids.size(), kMostUnfinished));
  for (const BatchId id : records.latestBatches(kLatestBatches)) {
    if (std::count(ids.begin(), ids.end(), id) == 0) ids.push_back(id);
  }
  std::sort(ids.rbegin(), ids.rend());
  return ids;
}

std::string tailOf(Client& client, const AttemptRecord& attempt, Stream stream) {
  AttemptOutput output(client.records(), client.home(), attempt, stream);
  const Bytes end = output.size();
  std::string tail;
  Bytes offset = end - std::min(end, kLogTail);
  for (std::string bytes; offset < end && !(bytes = output.read(offset, end - offset)).empty();
       offset += {bytes.size()})
    tail += bytes;
  return tail;
}

/// Prometheus's text format wants each metric's samples together.
class Exposition {
 public:
  void add(const char* name, const char* help, const std::string& labels, double value) {
    std::string& text = metrics_[name];
    if (text.empty()) text = fmt::format("# HELP evenkeel_{0} {1}\n# TYPE evenkeel_{0} gauge\n", name, help);
    text += fmt::format("evenkeel_{}{{{}}} {}\n", name, labels, value);
  }

  static std::string label(const char* name, const std::string& value) {
    return fmt::format("{}=\"{}\"", name,
                       join(split(join(split(printable(value), '\\'), "\\\\"), '"'), "\\\""));
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const auto& [name, text] : metrics_) all += text;
    return all;
  }

 private:
  std::map<std::string, std::string> metrics_;
};

}  // namespace

std::string stateView(Client& client) {
  Records& records = client.records();
  Json devices = Json::array();
  for (const auto& status : client.ask<message::DeviceList>(message::ListDevices{}).devices)
    devices.add(deviceJson(status));
  Json batches = Json::array();
  for (const BatchId id : batchesShown(records)) {
    const std::vector<JobRecord> first = records.jobsFrom({id, 1}, 1);
    batches.add(batchJson(records.batch(id), client.progress(id, true))
                    .set("command", first.empty() ? "" : first[0].command().substr(0, 300)));
  }
  Json bookings = Json::array();
  for (const Booking& booking : client.ask<message::Agenda>(message::AskAgenda{}).bookings) {
    bookings.add(Json::object({{"job", toString(booking.job)},
                               {"device", booking.device},
                               {"starts_in_s", booking.startsIn},
                               {"time_s", booking.time},
                               {"running", booking.running}}));
  }
  return Json::object({{"devices", devices}, {"batches", batches}, {"bookings", bookings}}).text();
}

std::string jobsView(Client& client, JobId first) {
  Json jobs = Json::array();
  for (const JobRecord& job : client.records().jobsFrom(first, kJobsOnAPage)) jobs.add(jobJson(job));
  return jobs.text();
}

std::string jobView(Client& client, JobId id) {
  const JobRecord job = client.records().job(id);
  const auto tail = [&](Stream stream) {
    return job.attempts.empty() ? "" : tailOf(client, job.attempts.back(), stream);
  };
  return Json::object({{"why", whyText(client, job)}, {"out", tail(Stream::Out)}, {"err", tail(Stream::Err)}})
      .text();
}

std::string prometheusView(Client& client) {
  Exposition metrics;
  for (const auto& status : client.ask<message::DeviceList>(message::ListDevices{}).devices) {
    const std::string labels =
        Exposition::label("device", status.device.name) + "," + Exposition::label("kind", status.device.kind);
    metrics.add("device_online", "Whether its machine is in touch.", labels, status.online ? 1 : 0);
    metrics.add("device_drained", "Whether it is drained or set aside.", labels,
                status.drained || status.setAside ? 1 : 0);
    metrics.add("device_slots", "Its slots.", labels, status.device.slots);
    metrics.add("device_used_slots", "The slots that jobs hold.", labels, status.usedSlots);
    metrics.add("device_delay_ratio", "How many times longer other people's load makes a job.", labels,
                status.delay);
    if (status.load)
      metrics.add("device_foreign_threads", "Other people's runnable threads.", labels,
                  status.load->runQueue);
    if (powerOf(status).value > 0)
      metrics.add("device_power_watts", "Its power.",
                  labels + "," + Exposition::label("source", metered(status) ? "measured" : "estimated"),
                  powerOf(status).value);
  }
  for (const BatchId id : batchesShown(client.records())) {
    message::Progress progress = client.progress(id, true);
    const std::string labels = Exposition::label("batch", std::to_string(id.value));
    metrics.add("batch_eta_seconds", "The time that it is expected still to take.", labels,
                progress.remaining.count());
    for (const JobState state :
         {JobState::Queued, JobState::Running, JobState::Done, JobState::Failed, JobState::Cancelled})
      metrics.add("batch_jobs", "Its jobs in each state.",
                  labels + "," + Exposition::label("state", stateName(state)), progress.counts.of(state));
  }
  return metrics.text();
}

}  // namespace evenkeel
