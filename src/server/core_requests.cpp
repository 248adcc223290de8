// What commands ask of the coordinator.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/domain/hash.h"
#include "base/domain/text.h"
#include "base/system/clock.h"
#include "base/system/files.h"
#include "engine/policies/policies.h"
#include "record/codec/model_file.h"
#include "record/tables/joblog.h"
#include "server/core.h"

namespace evenkeel {
namespace {

/// Leaves the log with its header and a whole last line, and returns its size.
Bytes prepareJoblog(const std::string& path, bool keepRows) {
  const Descriptor file = openFile(path, O_RDWR | O_APPEND | O_NONBLOCK | (keepRows ? 0 : O_TRUNC));
  const off_t size = ::lseek(file.get(), 0, SEEK_END);
  char last = '\n';
  const std::string_view missing = size == 0 ? kJoblogHeader
                                   : ::pread(file.get(), &last, 1, size - 1) == 1 && last != '\n' ? "\n"
                                                                                                  : "";
  if (writeFully(file.get(), missing) != missing.size()) throwSystemError("cannot write " + path);
  return {static_cast<std::uint64_t>(size) + missing.size()};
}

Key fingerprint(const Example& example) {
  const auto microseconds = static_cast<Key>(std::llround(example.elapsed.count() * 1e6));
  return mix(mix(keyOf(example.command.text), keyOf(example.kind)), microseconds);
}

}  // namespace

void Core::requireDevices() const {
  if (hello_ && !hello_->inventoryError.empty()) throw Error(hello_->inventoryError);
}

std::vector<std::string> Core::hintsFor(const BatchSpec& spec) const {
  std::vector<std::string> hints;
  if (!spec.needs.on.empty()) return hello_ ? hello_->inventory.warnings : hints;
  const auto& devices = world().fleet.devices();
  const auto gpus = std::count_if(devices.begin(), devices.end(), [](const DeviceState& d) {
    return d.online && d.device.type == DeviceType::Gpu;
  });
  if (gpus > 0 && spec.needs.variants.empty()) {
    hints.push_back(fmt::format("these jobs take CPU slots; add --on gpu to share out this machine's {}",
                                counted(gpus, "GPU")));
  }
  return hints;
}

std::optional<std::string> Core::whyUnmodelled(const Command& command) const {
  if (command.features.empty() || predictor_.covers(command)) return std::nullopt;
  if (predictor_.hasModel())
    return "the model in use was trained on none of these features; for a kernel, the command must hold its "
           "size";
  return modelFault_.empty() ? "features need a model, and no model is in use (see 'evenkeel model --help')"
                             : modelFault_;
}

message::Accepted Core::submit(const message::Submit& request, std::vector<JobSpec> jobs) {
  if (const auto known = store_.batchWithToken(request.token)) return {*known, {}};
  BatchSpec spec = request.spec;
  spec.mark = request.token.substr(0, 8);
  requireDevices();
  std::vector<std::string> hints = hintsFor(spec);
  if (const auto fault = jobs.empty() ? std::nullopt : whyUnmodelled(jobs[0].command))
    hints.push_back(*fault + "; the features are only recorded");
  const bool configured = hello_ && !hello_->devicesStamp.empty();
  if (configured && dropForeignMasks(world().fleet, spec.needs) && !spec.needs.on.empty()) {
    hints.emplace_back("your GPU mask names none of the cards in devices.toml, so the file decides");
  }
  if (auto leftOut = machinesLeftOut(spec.needs)) hints.push_back(std::move(*leftOut));
  if (!usesSlurm_) {
    scheduler_.check(spec);
  } else if (makePolicy(spec.policy); refusalOf(world().fleet, spec.needs)) {
    hints.emplace_back("no device fits these jobs now, so they wait for Slurm's");
  }
  recordOrRefuse();
  for (const BatchId earlier : spec.after) store_.batch(earlier);
  if (const auto writer = joblogs_.writerOf(spec.joblog)) {
    throw Error(
        fmt::format("batch {0} is still writing {1}; follow it with 'evenkeel wait {0}', or cancel it",
                    writer->value, spec.joblog));
  }

  BatchRecord batch{
      .spec = spec, .submitted = world().now, .counts = {.queued = static_cast<std::uint32_t>(jobs.size())}};
  if (!spec.joblog.empty()) batch.joblogOffset = prepareJoblog(spec.joblog, request.appendsToJoblog);
  std::vector<Device> devices;
  const Eligibility eligibility = eligibilityFor(world().fleet, spec.needs);
  for (DeviceId id; id.value < eligibility.places.size(); ++id.value) {
    if (eligibility.poolOf(id) != Eligibility::kNoPool) devices.push_back(world().fleet[id].device);
  }
  const bool synced = store_.commit(Store::Durability::AtOnce, [&] {
    batch.id = store_.addBatch(request.token, batch, devices);
    for (std::uint32_t number = 1; number <= jobs.size(); ++number)
      store_.addJob({batch.id, number}, jobs[number - 1]);
  });
  if (!synced) hints.emplace_back("the disk failed to sync this batch, so it may not survive a power cut");
  // A database that was started afresh reuses numbers.
  removeTree(home_.outputFolder(batch.id));

  Submission submission{batch.id, spec, batch.submitted};
  submission.jobs.reserve(jobs.size());
  for (JobSpec& job : jobs) submission.jobs.push_back({std::move(job)});
  jobs = {};
  joblogs_.follow(batch);
  admit(std::move(submission), {});
  return {batch.id, hints};
}

message::Progress Core::progress(BatchId id, bool withForecast) {
  const auto live = world().batches.find(id);
  if (live == world().batches.end()) {
    const BatchRecord batch = store_.batch(id);
    return {.counts = batch.counts,
            .ended = batch.ended.has_value(),
            .exitStatus = batch.exitStatus(),
            .obstacle = batch.ended ? "" : pause_};
  }
  message::Progress progress{.counts = live->second.counts, .obstacle = pause_};
  if (pause_.empty() && progress.counts.running == 0)
    progress.obstacle = scheduler_.forecaster().obstacle(id).value_or("");
  if (!progress.obstacle.empty() && hello_ && !hello_->inventoryError.empty())
    progress.obstacle = hello_->inventoryError;
  if (!progress.obstacle.empty() && !slurmTrouble_.empty()) progress.obstacle = slurmTrouble_;
  if (!withForecast) return progress;
  scheduler_.advanceTo(currentTime());
  for (const AttemptId running : live->second.attempts) {
    const Attempt& attempt = world().attempts.at(running);
    if (attempt.pace && attempt.pace->rate > 0) progress.rates[attempt.job.number] = attempt.pace->rate;
  }
  const Forecast forecast = scheduler_.forecaster().forecast(id);
  progress.remaining = std::max(forecast.remaining, Seconds{0.01});
  progress.guess = forecast.guess;
  return progress;
}

message::Agenda Core::agenda() {
  scheduler_.advanceTo(currentTime());
  return {scheduler_.forecaster().agenda()};
}

message::Done Core::cancel(JobId id) {
  const std::string name = id.number == 0 ? fmt::format("batch {}", id.batch.value) : "job " + toString(id);
  const JobState state = id.number == 0 ? JobState::Queued : store_.job(id).state;
  if (store_.batch(id.batch).ended || (state != JobState::Queued && state != JobState::Running))
    return {name + " has already ended"};
  scheduler_.advanceTo(currentTime());
  if (id.number == 0) {
    scheduler_.cancel(id.batch);
  } else {
    scheduler_.cancel(id);
  }
  absorbEffects();
  record(Store::Durability::AtOnce);
  return {name + " is cancelled"};
}

message::Done Core::retry(JobId id) {
  recordOrRefuse();
  BatchRecord batch = store_.batch(id.batch);
  if (id.number != 0) {
    const JobState state = store_.job(id).state;
    if (state != JobState::Failed && state != JobState::Cancelled) {
      throw Error(fmt::format("job {} is {}; only failed and cancelled jobs can be retried", toString(id),
                              stateName(state)));
    }
  }
  std::size_t count = 0;
  if (!batch.ended) {
    count = scheduler_.retry(id);
    if (count > 0) changes_.emplace_back([this, batch] { store_.reopenBatch(batch); });
    absorbEffects();
    record(Store::Durability::AtOnce);
  } else if (batch.counts.done < batch.counts.total()) {
    requireDevices();
    if (!usesSlurm_) scheduler_.check(batch.spec);
    // Asking for it again overrides the failure of a batch that it came after.
    std::erase_if(batch.spec.after, [&](BatchId earlier) { return !world().batches.contains(earlier); });
    if (!fileExists(batch.spec.joblog) || joblogs_.writerOf(batch.spec.joblog)) batch.spec.joblog.clear();
    if (!batch.spec.joblog.empty()) batch.joblogOffset = prepareJoblog(batch.spec.joblog, true);
    batch.resultsBeforeJoblog = store_.resultCount(id.batch);
    store_.commit(Store::Durability::AtOnce, [&] {
      count = store_.requeue(id);
      store_.reopenBatch(batch);
    });
    restore(id.batch);
  }
  return {count == 0 ? fmt::format("batch {} has no failed or cancelled job", id.batch.value)
                     : counted(count, "job") + " queued again"};
}

message::Done Core::drain(const message::Drain& request) {
  requireDevices();
  const std::vector<DeviceId> chosen = world().fleet.matching(request.device);
  store_.commit(Store::Durability::AtOnce, [&] {
    for (const DeviceId id : chosen) store_.setDrained(world().fleet[id].device.name, request.drained);
  });
  for (const DeviceId id : chosen) scheduler_.setDrained(id, request.drained);
  dispatchDue_ = true;
  return {request.device + (request.drained ? " is drained: running jobs finish or are moved, and none start"
                                            : " takes jobs again")};
}

message::Done Core::import(std::vector<Example> examples) {
  recordOrRefuse();
  std::multiset<Key> known;
  store_.forEachExample([&](const Example& example) { known.insert(fingerprint(example)); });
  const std::size_t repeats = std::erase_if(
      examples, [&](const Example& example) { return !known.extract(fingerprint(example)).empty(); });
  for (Example& example : examples) example.id = scheduler_.estimator().newExampleId();
  store_.commit(Store::Durability::AtOnce, [&] {
    for (const Example& example : examples) store_.addExample(example);
  });
  for (const Example& example : examples) learner_.learn(example);
  std::set<std::string> strange;
  for (const Example& example : examples) strange.insert(example.kind);
  for (const DeviceState& state : world().fleet.devices()) strange.erase(state.device.kind);
  const std::string kinds = printable(join({strange.begin(), strange.end()}, ", "), 200);
  return {strange.empty() ? "" : "some runs are for kinds that no device here has: " + kinds, examples.size(),
          repeats};
}

message::Done Core::prune(Seconds olderThan, const std::set<BatchId>& inUse) {
  recordOrRefuse();
  std::vector<BatchId> old = store_.batchesEndedBefore(currentTime() - olderThan);
  const std::size_t kept = std::erase_if(old, [&](BatchId id) { return inUse.contains(id); });
  // The output goes first: on a full disk that makes the room which the rest needs.
  for (const BatchId id : old) removeTree(home_.outputFolder(id));
  store_.commit(Store::Durability::AtOnce, [&] {
    for (const BatchId id : old) store_.removeBatch(id);
  });
  store_.shrink();
  return {fmt::format("removed {}; what was learned is kept", counted(old.size(), "finished batch")),
          old.size(), kept};
}

message::Predictions Core::predict(const message::Predict& request) {
  requireDevices();
  scheduler_.check(request.spec);
  if (const auto fault = whyUnmodelled(request.job.command)) throw Error(*fault);
  Fleet fleet = world().fleet;
  for (DeviceId id; id.value < fleet.devices().size(); ++id.value) {
    fleet.setDrained(id, false);
    fleet.setAside(id, false);
    fleet.edit(id).delay = 1;
    fleet.edit(id).foreignMemory = {};
    fleet.edit(id).online = fleet[id].listed;
    fleet.editHostOf(id).sharedFolders.insert(request.spec.needs.folder);
    fleet.editHostOf(id).leaves = Instant{kForever};
  }
  const Batch batch{.spec = request.spec,
                    .jobs = {{request.job}},
                    .eligibility = std::make_shared<Eligibility>(eligibilityFor(fleet, request.spec.needs))};
  World idle(predictor_);
  idle.fleet = fleet;
  message::Predictions reply{
      .predictions = idle.predict(batch, 1),
      .explanation = learner_.explain(
          {.command = &request.job.command, .width = batch.pools().empty() ? 1 : batch.pools()[0].width})};
  for (const Pool& pool : batch.pools()) reply.kinds.emplace_back(world().fleet.kindName(pool.kind));
  return reply;
}

message::Done Core::recordSpeeds(const message::Probed& probed) {
  store_.commit(Store::Durability::AtOnce, [&] { store_.setSpeeds(probed.kind, probed.speeds); });
  assumeSpeeds(probed.kind, probed.speeds);
  return {};
}

/// A model that cannot be read costs only its predictions.
message::Done Core::reloadModel() {
  predictor_.use(nullptr);
  modelFault_.clear();
  dispatchDue_ = true;
  if (!fileExists(home_.model())) return {};
  try {
    predictor_.use(
        std::make_shared<TimeModel>(decodeModel(readFile(home_.model(), kLargestModelFile), home_.model())));
  } catch (const Error& failure) {
    modelFault_ = failure.what();
    return {modelFault_};
  }
  store_.forEachExample([&](const Example& example) { predictor_.correct(example); });
  return {};
}

message::DeviceList Core::devices() {
  const std::map<std::string, Speeds> speeds = store_.speeds();
  requireDevices();
  message::DeviceList list;
  if (hello_) list.warnings = hello_->inventory.warnings;
  for (const DeviceState& state : world().fleet.devices()) {
    if (!state.listed && state.attempts.empty()) continue;
    message::DeviceStatus& status = list.devices.emplace_back(message::DeviceStatus{
        state.device, state.online, state.drained, state.setAside, state.usedSlots + state.overbookedSlots});
    if (speeds.contains(state.device.kind)) status.speeds = speeds.at(state.device.kind);
    if (state.load.sampled) status.load = state.load.latest;
    status.delay = world().delays.best(state.device.kind, situationOf(state.load, state.device.slots, {}));
    status.foreignMemory = state.foreignMemory;
    const Machine& host = world().fleet.machines()[state.machine.value];
    status.bytesPerSecond = host.bytesPerSecond;
    status.probing = state.online && host.remote() && remotes_[host.name].probing;
  }
  return list;
}

}  // namespace evenkeel
