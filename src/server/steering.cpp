#include "server/steering.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/domain/text.h"

namespace evenkeel {
namespace {

bool unfinished(JobState state) { return state == JobState::Queued || state == JobState::Running; }

DeviceId emptiestMatch(const Fleet& fleet, const std::string& name) {
  const auto preference = [&](DeviceId id) {
    return std::tuple(fleet[id].online && !fleet[id].drained, fleet[id].device.slots - fleet[id].usedSlots);
  };
  const std::vector<DeviceId> devices = fleet.matching(name);
  return *std::max_element(devices.begin(), devices.end(),
                           [&](DeviceId a, DeviceId b) { return preference(a) < preference(b); });
}

}  // namespace

void Steering::cancel(JobId id, const Respond& respond) {
  const std::string name = id.number == 0 ? fmt::format("batch {}", id.batch.value) : "job " + toString(id);
  id.number == 0 ? void(to_.journal.store().batch(id.batch)) : void(to_.journal.store().job(id));
  const auto live = to_.scheduler.world().batches.find(id.batch);
  if (live == to_.scheduler.world().batches.end() ||
      (id.number != 0 && !unfinished(live->second.job(id.number).state)))
    return to_.journal.acknowledge(respond, {name + " has already ended"});
  id.number == 0 ? to_.scheduler.cancel(id.batch) : to_.scheduler.cancel(id);
  to_.recorder.absorb();
  to_.journal.acknowledge(respond, {name + " is cancelled"});
}

void Steering::retry(JobId id, const Respond& respond) {
  to_.journal.catchUp();
  const BatchRecord batch = to_.journal.store().batch(id.batch);
  if (const JobState state = id.number == 0 ? JobState::Failed : to_.journal.store().job(id).state;
      state != JobState::Failed && state != JobState::Cancelled) {
    throw Error(fmt::format("job {} is {}; only failed and cancelled jobs can be retried", toString(id),
                            stateName(state)));
  }
  const auto answer = [this, id, respond](std::size_t count) {
    to_.journal.acknowledge(
        respond, {count == 0 ? fmt::format("batch {} has no failed or cancelled job", id.batch.value)
                             : counted(count, "job") + " queued again"});
  };
  if (!batch.ended) {
    const std::size_t count = to_.scheduler.retry(id);
    to_.recorder.absorb();
    return answer(count);
  }
  const std::size_t count = id.number != 0 ? 1 : batch.counts.total() - batch.counts.done;
  if (count == 0) return answer(0);
  reopen(batch, id);
  to_.admission.restore(id.batch, [answer, count] { answer(count); });
}

void Steering::reopen(BatchRecord batch, JobId id) {
  to_.machines.requireDevices();
  if (!to_.machines.cluster().usesSlurm) to_.scheduler.check(batch.spec);
  // Asking for it again overrides the failure of a batch that it came after.
  std::erase_if(batch.spec.after,
                [&](BatchId earlier) { return !to_.scheduler.world().batches.contains(earlier); });
  std::string& joblog = batch.spec.joblog;
  if (!context_.disk.exists(joblog) || to_.joblogs.inUse(joblog)) joblog.clear();
  if (!joblog.empty()) batch.joblogOffset = to_.joblogs.prepare(joblog, true);
  batch.resultsBeforeJoblog = to_.journal.store().resultCount(id.batch);
  to_.journal.commitAlone([&](Store& store) {
    store.requeue(id);
    store.reopenBatch(batch);
  });
}

void Steering::move(const message::Move& request, const Respond& respond) {
  to_.journal.catchUp();
  const JobState state = to_.journal.store().job(request.job).state;
  if (!unfinished(state))
    throw Error(fmt::format("job {} is {}, so it cannot be moved", toString(request.job), stateName(state)));
  to_.scheduler.pin(request.job, emptiestMatch(to_.scheduler.world().fleet, request.device));
  to_.recorder.absorb();
  to_.journal.acknowledge(
      [respond](const message::Reply& reply) {
        respond(std::holds_alternative<message::Done>(reply) ? message::MoveProgress{"", false} : reply);
      },
      {});
}

void Steering::drain(const message::Drain& request, const Respond& respond) {
  to_.machines.requireDevices();
  const Fleet& fleet = to_.scheduler.world().fleet;
  const std::vector<DeviceId> chosen = fleet.matching(request.device);
  to_.journal.commitAlone([&](Store& store) {
    for (const DeviceId id : chosen) store.setDrained(fleet[id].device.name, request.drained);
  });
  for (const DeviceId id : chosen) to_.scheduler.setDrained(id, request.drained);
  to_.journal.acknowledge(
      respond,
      {request.device + (request.drained ? " is drained: running jobs finish or are moved, and none start"
                                         : " takes jobs again")});
}

}  // namespace evenkeel
