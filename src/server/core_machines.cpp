// The agents of other machines: joining, silence, leases, shared folders, and what they send back.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/domain/limits.h"
#include "base/domain/overloaded.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "base/system/clock.h"
#include "base/system/files.h"
#include "base/system/service_log.h"
#include "protocol/cluster/slurm.h"
#include "protocol/cluster/staged_paths.h"
#include "server/core.h"

namespace evenkeel {
namespace {

/// A longer gap between two looks is this process's own absence, and not the agents'.
constexpr Seconds kLongestLook{1};
/// Between an allocation's last job and its end.
constexpr Seconds kLeavingMargin{5};

bool plausible(const Device& device) {
  return !device.name.empty() && device.name.find_first_of(",/") == std::string::npos &&
         printable(device.name) == device.name && printable(device.kind) == device.kind &&
         device.slots >= 1 && device.slots <= limits::kSlots;
}

}  // namespace

void Core::restoreMachines() {
  for (const MachineRecord& machine : store_.machines()) {
    scheduler_.setInventory({machine.devices}, machine.name);
    remotes_[machine.name] = {machine.instance, awakeTime()};
  }
  lastWatch_ = awakeTime();
}

std::vector<std::string> Core::reloadCluster() {
  const ClusterFiles files(home_);
  if (files.exist()) terms_ = files.settings();
  usesSlurm_ = files.slurm().has_value();
  slurmTrouble_.clear();
  std::vector<std::string> revoked;
  for (const auto& [machine, remote] : remotes_) {
    if (files.hasMember(machine)) continue;
    revoked.push_back(machine);
    dismiss(machine);
  }
  return revoked;
}

void Core::dismiss(const std::string& machine) {
  scheduler_.setInventory({}, machine);
  changes_.emplace_back([this, machine] { store_.setMachine({machine}); });
}

void Core::setOnline(const std::string& machine, bool online) {
  scheduler_.changeMachine(machine, [&](Machine& host) { host.online = online; });
  dispatchDue_ = true;
}

std::pair<Core::Verdict, std::string> Core::judge(const std::string& machine, const message::Hello& hello) {
  if (!ClusterFiles(home_).hasMember(machine)) return {Verdict::Refused, "this invitation has been revoked"};
  const std::vector<Device>& devices = hello.inventory.devices;
  if (devices.size() > limits::kDevices || !std::all_of(devices.begin(), devices.end(), plausible))
    return {Verdict::Refused, "this agent's list of devices is not valid"};
  const auto known = remotes_.find(machine);
  if (known == remotes_.end() || known->second.instance == hello.instance) return {Verdict::Welcome, ""};
  if (known->second.connected && awakeTime() - known->second.lastHeard < terms_.silence / 3)
    return {Verdict::Refused,
            fmt::format("another agent is running as {}; invite each machine under its own name", machine)};
  // The other one's jobs may still be running, wherever it is.
  const bool leased = std::any_of(world().attempts.begin(), world().attempts.end(),
                                  [&](const auto& entry) { return hostName(entry.second) == machine; });
  return {leased ? Verdict::TryLater : Verdict::Welcome, ""};
}

void Core::welcome(const std::string& machine, const message::Hello& hello) {
  Remote& remote = remotes_[machine];
  const bool same = remote.instance == hello.instance;
  remote = {hello.instance, awakeTime(), true};
  if (!hello.inventoryError.empty()) {
    logEvent(fmt::format("{}: {}", machine, printable(hello.inventoryError)));
  } else if (std::all_of(hello.inventory.devices.begin(), hello.inventory.devices.end(), plausible)) {
    scheduler_.setInventory(hello.inventory, machine);
    changes_.emplace_back([this, record = MachineRecord{machine, hello.instance, hello.inventory.devices}] {
      store_.setMachine(record);
    });
  }
  scheduler_.changeMachine(machine, [&](Machine& host) {
    if (!same)
      host = {.name = machine, .online = false, .memory = host.memory, .usedMemory = host.usedMemory};
    host.sharedFolders.clear();
    host.cacheSize = hello.cacheSize;
    host.leaves = world().now + hello.leavesIn.value_or(kForever) - kLeavingMargin;
  });
  reconcile(machine, hello);
  for (const auto& [id, batch] : world().batches) {
    if (!batch.spec.needs.staged) askAbout(machine, batch.spec.needs.folder);
  }
}

void Core::lose(const std::string& machine) {
  remotes_[machine].connected = false;
  setOnline(machine, false);
}

void Core::hearFrom(const std::string& machine, const message::Any& received) {
  scheduler_.advanceTo(currentTime());
  Remote& remote = remotes_[machine];
  std::visit(
      Overloaded{
          [&](const message::Hello& hello) { welcome(machine, hello); },
          [&](const message::Beat& beat) {
            remote.lastHeard = awakeTime();
            orders_.push_back({machine, message::Beat{beat.sent, terms_.leastLease, terms_.leaseShare}});
            // Not before, as the agent starts no job until it has an answer.
            if (!remote.leaving && !world().fleet.machineNamed(machine).online) setOnline(machine, true);
          },
          [&](const message::Ended& ended) { attemptEnded(machine, ended); },
          [&](const message::Output& output) { writeOutput(machine, output); },
          [&](const message::Telemetry& telemetry) { observe(machine, telemetry); },
          [&](const message::Paced& paced) { observe(machine, paced); },
          [&](const message::NotSaved& refusal) { observe(machine, refusal); },
          [&](const message::CheckFolder& answer) {
            if (proofs_.answer(machine, answer))
              learnAbout(machine, answer.folder, printable(answer.fault, 200));
          },
          [&](const message::Probed& probed) {
            if (std::isnormal(probed.speeds.overall())) recordSpeeds(probed);
          },
          [&](const message::LinkProbed& link) {
            remote.probing = false;
            scheduler_.changeMachine(machine, [&](Machine& host) {
              if (link.size.value > 0 && link.time > Seconds{0})
                host.bytesPerSecond = static_cast<double>(link.size.value) / link.time.count();
            });
          },
          [&](const message::Goodbye&) {
            remote.leaving = true;
            setOnline(machine, false);
            if (world().fleet.machineNamed(machine).leaves < Instant{kForever} ||
                SlurmJobs::isMember(machine))
              dismiss(machine);
          },
          [](const auto&) { throw Error("an agent may not ask for that"); }},
      received);
  const auto here = [&](const auto& entry) { return hostName(entry.second) == machine; };
  if (remote.leaving && std::none_of(world().attempts.begin(), world().attempts.end(), here))
    orders_.push_back({machine, message::Goodbye{}});
}

void Core::watchMachines() {
  scheduler_.advanceTo(currentTime());
  proofs_.tidy();
  const Seconds now = awakeTime();
  const Seconds absence = std::max(now - std::exchange(lastWatch_, now) - kLongestLook, Seconds{0});
  for (auto& [machine, remote] : remotes_) {
    remote.lastHeard = std::min(remote.lastHeard + absence, now);
    if (now - remote.lastHeard < terms_.silence || !world().fleet.machineNamed(machine).online) continue;
    logEvent(machine + " is silent, and gets no new work");
    setOnline(machine, false);
  }
  std::vector<std::pair<std::string, AttemptId>> expired;
  for (const auto& [id, attempt] : world().attempts) {
    if (hostName(attempt).empty()) continue;
    const Seconds silent =
        now - remotes_.try_emplace(hostName(attempt), Remote{"", now}).first->second.lastHeard;
    if (silent < std::max(terms_.leastLease, terms_.leaseShare * (world().now - attempt.started - silent)))
      continue;
    expired.emplace_back(hostName(attempt), id);
    if (!attempt.stopping)
      notify(attempt.job.batch, fmt::format("{} has been silent for {}, so job {} runs again elsewhere",
                                            hostName(attempt), toString(silent), toString(attempt.job)));
  }
  for (const auto& [machine, id] : expired) {
    if (world().fleet.machineNamed(machine).online) setOnline(machine, false);
    orders_.push_back({machine, message::Stop{id, Outcome::Interrupted}});
    attemptEnded(machine, {id, {.outcome = Outcome::Interrupted}});
  }
}

bool Core::anyReachableAttempt() const {
  return std::any_of(world().attempts.begin(), world().attempts.end(), [&](const auto& entry) {
    const auto remote = remotes_.find(hostName(entry.second));
    return hostName(entry.second).empty() || (remote != remotes_.end() && remote->second.connected &&
                                              awakeTime() - remote->second.lastHeard < terms_.silence);
  });
}

void Core::writeOutput(const std::string& machine, const message::Output& output) {
  const Attempt* attempt = attemptOn(machine, output.attempt);
  if (attempt == nullptr) return;
  makeFolders(home_.outputFolder(attempt->job.batch));
  const std::string path =
      home_.output(attempt->job, attempt->id, static_cast<Stream>(std::clamp(output.stream, 0, 2)));
  const Descriptor file = openFile(path, O_WRONLY | O_CREAT);
  ::lseek(file.get(), static_cast<off_t>(output.offset.value), SEEK_SET);
  if (writeFully(file.get(), output.bytes) != output.bytes.size()) throwSystemError("cannot write " + path);
}

/// Only here, where the attempt is known to be the job's current one, do outputs reach their names.
void Core::collectOutputs(const Attempt& attempt, AttemptResult& result) {
  const Batch& batch = world().batches.at(attempt.job.batch);
  const std::string& folder = batch.spec.launch.folder;
  if (result.folderMissing) learnAbout(hostName(attempt), folder, "it is missing there");
  const auto& files = batch.job(attempt.job.number).spec.staged;
  if (!files) return;
  try {
    if (result.succeeded()) deliverOutputs(batch.spec, attempt.id, files->outputs);
  } catch (const Error& failure) {
    result.exitCode = 1;
    return notify(batch.id, fmt::format("job {}: {}; its outputs are in {}", toString(attempt.job),
                                        failure.what(), arrivalFolder(batch.spec, attempt.id)));
  }
  removeTree(arrivalFolder(batch.spec, attempt.id));
}

void Core::askAbout(const std::string& machine, const std::string& folder) {
  if (folder.empty() || proofs_.awaits(machine, folder) ||
      world().fleet.machineNamed(machine).sharedFolders.contains(folder))
    return;
  try {
    orders_.push_back({machine, proofs_.ask(machine, folder)});
  } catch (const Error&) {
    learnAbout(machine, folder, "no file can be made in it to prove that");
  }
}

void Core::learnAbout(const std::string& machine, const std::string& folder, const std::string& fault) {
  const bool news = std::exchange(remotes_[machine].folderFaults[folder], fault) != fault;
  scheduler_.changeMachine(machine, [&](Machine& host) {
    fault.empty() ? void(host.sharedFolders.insert(folder)) : void(host.sharedFolders.erase(folder));
  });
  dispatchDue_ = true;
  for (const auto& [id, batch] : world().batches) {
    if (news && !fault.empty() && !batch.spec.needs.staged && batch.spec.needs.folder == folder)
      notify(id, fmt::format("{} is left out, as it does not share the folder {}: {}", machine,
                             printable(folder), fault));
  }
}

bool Core::foldersKnown(const message::Submit& request) {
  const Needs& needs = request.spec.needs;
  if (needs.staged || remotes_.empty()) return true;
  if (tokensAsked_.insert(request.token).second) {
    for (const auto& [machine, remote] : remotes_) {
      if (remote.connected) askAbout(machine, needs.folder);
    }
  }
  if (proofs_.fresh(needs.folder)) return false;
  tokensAsked_.erase(request.token);
  return true;
}

std::optional<std::string> Core::machinesLeftOut(const Needs& needs) const {
  std::map<std::string, std::vector<std::string>> byFault;
  for (const auto& [machine, remote] : remotes_) {
    const auto fault = remote.folderFaults.find(needs.folder);
    if (!needs.staged && remote.connected && fault != remote.folderFaults.end() && !fault->second.empty())
      byFault[fault->second].push_back(machine);
  }
  if (byFault.empty()) return std::nullopt;
  std::vector<std::string> parts;
  parts.reserve(byFault.size());
  for (const auto& [fault, machines] : byFault)
    parts.push_back(fmt::format("{} ({})", printable(join(machines, ", "), 300), fault));
  return fmt::format(
      "left out, as they do not share the folder {}: {}. --input and --output send files instead",
      printable(needs.folder), join(parts, "; "));
}

message::Done Core::probeMachines() {
  for (auto& [machine, remote] : remotes_) {
    remote.probing = remote.connected;
    orders_.push_back({machine, message::Probe{}});
  }
  return {};
}

message::Demand Core::demand(const message::AskDemand& request) {
  const bool news =
      std::exchange(slurmTrouble_, request.trouble) != request.trouble && !request.trouble.empty();
  std::size_t waiting = 0;
  for (const auto& [id, batch] : world().batches) {
    if (batch.held || batch.counts.queued == 0 || batch.spec.needs.nested) continue;
    const int cap = batch.spec.needs.maxRunning;
    const auto uncut = batch.spec.split && batch.jobs.back().state == JobState::Queued
                           ? batch.jobs.back().spec.range.size() - 1
                           : 0;
    if (cap == 0 || static_cast<int>(batch.counts.running) < cap)
      waiting += batch.counts.queued + std::min<std::size_t>(uncut, limits::kDevices);
    if (news) notify(id, request.trouble);
  }
  // Agents that are at work do nothing for those that wait.
  std::set<std::string> busy;
  for (const auto& [id, attempt] : world().attempts) {
    if (SlurmJobs::isMember(hostName(attempt))) busy.insert(hostName(attempt));
  }
  return {waiting == 0 ? 0 : waiting + busy.size(), slurmStarts_};
}

}  // namespace evenkeel
