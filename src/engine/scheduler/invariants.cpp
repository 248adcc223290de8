#include "engine/scheduler/invariants.h"

#include <stdexcept>

namespace evenkeel {
namespace {

/// Counting a larger batch's jobs at every step would take quadratic time.
constexpr std::size_t kMostJobsCounted = 1000;

void require(bool holds, const char* invariant) {
  if (!holds) throw std::logic_error(std::string("broken invariant: ") + invariant);
}

void checkBooks(const World& world) {
  std::vector<Holding> held(world.fleet.devices().size(), {.slots = 0});
  std::vector<Machine> hosts(world.fleet.machines().size());
  const auto add = [&](DeviceId device, const Holding& holding) {
    held[device.value].slots += holding.slots;
    held[device.value].memory += holding.memory;
  };
  for (const auto& [id, attempt] : world.attempts) {
    const Batch& batch = world.batches.at(attempt.job.batch);
    require(batch.attempts.contains(id) && batch.job(attempt.job.number).state == JobState::Running,
            "an attempt's job is running");
    for (const DeviceId device : attempt.devices) add(device, attempt.holding);
    if (attempt.pendingMove && attempt.pendingMove->kept)
      add(*attempt.pendingMove->to, *attempt.pendingMove->kept);
    Machine& host = hosts[world.fleet[attempt.devices[0]].machine.value];
    host.usedMemory += attempt.machineMemory;
    ++host.attempts;
  }
  for (std::size_t at = 0; const DeviceState& state : world.fleet.devices()) {
    require(held[at].slots == state.usedSlots + state.overbookedSlots, "slots are counted");
    require(held[at++].memory == state.usedMemory, "a device's memory is counted");
  }
  for (std::size_t at = 0; const Machine& host : world.fleet.machines()) {
    require(hosts[at].usedMemory == host.usedMemory, "a machine's memory is counted");
    require(hosts[at++].attempts == host.attempts, "a machine's attempts are counted");
  }
}

void checkCapacity(const Fleet& fleet) {
  for (const Machine& host : fleet.machines())
    require(host.memory.value == 0 || host.usedMemory <= host.memory, "a machine's memory suffices");
  for (const DeviceState& state : fleet.devices()) {
    if (!state.listed) continue;
    require(state.usedSlots <= state.device.slots, "slots suffice");
    require(state.device.type == DeviceType::Cpu || state.overbookedSlots == 0, "no GPU is overbooked");
    require(state.device.memory.value == 0 || state.usedMemory <= state.device.memory,
            "a device's memory suffices");
  }
}

void checkBatch(const Batch& batch) {
  const JobCounts& counts = batch.counts;
  if (batch.jobs.size() <= kMostJobsCounted) {
    JobCounts found;
    for (const Job& job : batch.jobs) ++found.of(job.state);
    require(found == counts, "jobs are counted");
  }
  require(counts.ended() < batch.jobs.size(), "a batch ends with its last job");
  require(counts.queued == batch.waiting.size() + batch.requeued.size(), "a queued job is in one queue");
  require(counts.running == batch.attempts.size(), "a running job has one attempt");
  require(!batch.held || counts.running == 0, "a held batch runs nothing");
  const int most = batch.spec.needs.maxRunning;
  require(most == 0 || static_cast<int>(counts.running) <= most, "-j is kept");
}

}  // namespace

void checkInvariants(const World& world, bool devicesMayHaveShrunk) {
  checkBooks(world);
  if (!devicesMayHaveShrunk) checkCapacity(world.fleet);
  for (const auto& [id, batch] : world.batches) checkBatch(batch);
}

}  // namespace evenkeel
