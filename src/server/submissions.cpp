#include "server/submissions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/domain/text.h"
#include "engine/policies/policies.h"

namespace evenkeel {
namespace {

/// Long commands end a slice sooner.
constexpr std::size_t kBytesInASlice = 4 << 20;

}  // namespace

std::vector<std::string> Submissions::check(BatchSpec& spec, const std::vector<Job>& jobs) const {
  to_.machines.requireDevices();
  const Fleet& fleet = to_.scheduler.world().fleet;
  const message::Hello& local = to_.machines.local().value();
  std::vector<std::string> hints =
      spec.needs.on.empty() ? std::vector<std::string>{} : local.inventory.warnings;
  const auto gpus = std::count_if(fleet.devices().begin(), fleet.devices().end(), [](const DeviceState& d) {
    return d.online && d.device.type == DeviceType::Gpu;
  });
  if (gpus > 0 && spec.needs.on.empty() && spec.needs.variants.empty())
    hints.push_back(fmt::format("these jobs take CPU slots; add --on gpu to share out this machine's {}",
                                counted(gpus, "GPU")));
  if (const auto fault = jobs.empty() ? std::nullopt : to_.history.whyUnmodelled(jobs[0].spec.command))
    hints.push_back(*fault + "; the features are only recorded");
  if (!local.devicesStamp.empty() && dropForeignMasks(fleet, spec.needs) && !spec.needs.on.empty())
    hints.emplace_back("your GPU mask names none of the cards in devices.toml, so the file decides");
  if (auto leftOut = to_.folders.machinesLeftOut(spec.needs)) hints.push_back(std::move(*leftOut));
  for (std::string& trouble : to_.machines.troubles()) hints.push_back(std::move(trouble));
  if (!to_.machines.cluster().usesSlurm) {
    to_.scheduler.check(spec);
  } else if (makePolicy(spec.policy); refusalOf(fleet, spec.needs)) {
    hints.emplace_back("no device fits these jobs now, so they wait for Slurm's");
  }
  return hints;
}

std::vector<Device> Submissions::devicesFor(const Needs& needs) const {
  const Fleet& fleet = to_.scheduler.world().fleet;
  std::vector<Device> devices;
  const Eligibility eligibility = eligibilityFor(fleet, needs);
  for (DeviceId id; id.value < eligibility.places.size(); ++id.value) {
    if (eligibility.poolOf(id) != Eligibility::kNoPool) devices.push_back(fleet[id].device);
  }
  return devices;
}

void Submissions::submit(const message::Submit& request, std::vector<Job> jobs, const Respond& respond) {
  if (const auto known = to_.journal.store().batchWithToken(request.token)) return accept({*known}, respond);
  BatchRecord batch{.spec = request.spec,
                    .submitted = to_.scheduler.world().now,
                    .counts = {.queued = static_cast<std::uint32_t>(jobs.size())}};
  batch.spec.mark = request.token.substr(0, 8);
  std::vector<std::string> hints = check(batch.spec, jobs);
  const auto arrival = std::make_shared<Arrival>(
      Arrival{request, std::move(batch), std::move(jobs), std::move(hints), respond});
  if (advance(*arrival)) context_.inSlices([this, arrival] { return advance(*arrival); });
}

bool Submissions::advance(Arrival& arrival) {
  try {
    // The command may have lost its connection, and asked again.
    if (const auto known = to_.journal.store().batchWithToken(arrival.request.token)) {
      to_.pruner.discard(arrival.batch.id);
      accept({*known}, arrival.respond);
      return false;
    }
    if (writeSome(arrival)) return true;
  } catch (const Error& failure) {
    if (arrival.written > 0) to_.pruner.discard(arrival.batch.id);
    arrival.respond(message::Refused{failure.what()});
    return false;
  }
  // A database that was started afresh reuses numbers.
  context_.disk.remove(context_.home.outputFolder(arrival.batch.id));
  to_.admission.admit(arrival.batch, std::move(arrival.jobs));
  accept({arrival.batch.id, arrival.hints}, arrival.respond);
  return false;
}

bool Submissions::writeSome(Arrival& arrival) {
  BatchRecord& batch = arrival.batch;
  to_.journal.catchUp();
  for (const BatchId earlier : batch.spec.after) to_.journal.store().batch(earlier);
  to_.joblogs.requireUnused(batch.spec.joblog);

  std::size_t end = arrival.written;
  for (std::size_t bytes = 0;
       end < std::min(arrival.jobs.size(), arrival.written + context_.slice) && bytes < kBytesInASlice; ++end)
    bytes += arrival.jobs[end].spec.command.text.size();
  const bool last = end == arrival.jobs.size();
  // What it comes after must be in the scheduler or have ended.
  if (last && arrival.written > 0 && to_.admission.restoring()) return true;
  if (last && !batch.spec.joblog.empty())
    batch.joblogOffset = to_.joblogs.prepare(batch.spec.joblog, arrival.request.appendsToJoblog);
  to_.journal.commitAlone(
      [&](Store& store) {
        if (arrival.written == 0) batch.id = store.addBatch(batch, devicesFor(batch.spec.needs));
        for (std::size_t i = arrival.written; i < end; ++i)
          store.addJob({batch.id, static_cast<JobNumber>(i + 1)}, arrival.jobs[i].spec);
        if (last) store.sealBatch(batch, arrival.request.token);
      },
      Journal::Reserve::Spare);
  arrival.written = end;
  return !last;
}

void Submissions::accept(const message::Accepted& accepted, const Respond& respond) {
  to_.journal.whenSynced(
      [=] { respond(accepted); },
      [=, warned = accepted](const std::string& cause) mutable {
        warned.hints.push_back(fmt::format("this batch may not survive a power cut: {}", cause));
        respond(warned);
      });
}

}  // namespace evenkeel
