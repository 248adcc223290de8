#include "server/shared_folders.h"

#include <fmt/core.h>

#include "base/domain/text.h"

namespace evenkeel {
namespace {

constexpr Seconds kWorthWaiting{2};
constexpr Seconds kPatience{30};

/// Those that a machine must share to run some of its jobs.
std::set<std::string> foldersOf(const Batch& batch) {
  std::set<std::string> folders;
  for (std::size_t part = 0; part <= batch.laterSpecs.size(); ++part) {
    if (const Needs& needs = batch.specOfPart(part).needs; !needs.staged) folders.insert(needs.folder);
  }
  return folders;
}

}  // namespace

void SharedFolders::welcome(const std::string& machine) {
  faults_[machine].clear();
  scheduler_.changeMachine(machine, [](Machine& host) { host.sharedFolders.clear(); });
  // A question for its last session may never have arrived.
  for (auto& [folder, proof] : proofs_) proof.machines.erase(machine);
  for (const auto& [id, batch] : scheduler_.world().batches) {
    for (const std::string& folder : foldersOf(batch)) ask(machine, folder);
  }
}

void SharedFolders::askAbout(const Needs& needs) {
  for (const auto& [machine, faults] : faults_) {
    if (!needs.staged && agents_.peerOf(machine) && !faults.contains(needs.folder))
      ask(machine, needs.folder);
  }
}

void SharedFolders::ask(const std::string& machine, const std::string& folder) {
  if (folder.empty() || scheduler_.world().fleet.machineNamed(machine).sharedFolders.contains(folder)) return;
  if (!proofs_.contains(folder)) {
    const std::string file = ".evenkeel-" + randomToken();
    try {
      if (!context_.disk.exists(folder)) throw Error("it is gone");
      context_.disk.write(folder + "/" + file, {}, "");
    } catch (const Error&) {
      return learn(machine, folder, "no file can be made in it to prove that");
    }
    proofs_[folder].file = file;
  }
  Proof& proof = proofs_[folder];
  if (!proof.machines.insert(machine).second) return;
  proof.asked = context_.awake();
  agents_.send(machine, message::CheckFolder{folder, proof.file});
}

void SharedFolders::hear(const std::string& machine, const message::CheckFolder& answer) {
  const auto proof = proofs_.find(answer.folder);
  const bool awaited = proof != proofs_.end() && proof->second.file == answer.file &&
                       proof->second.machines.erase(machine) > 0;
  // A late "no" proves nothing, as the file may have been removed by then.
  if (awaited || answer.fault.empty()) learn(machine, answer.folder, printable(answer.fault, 200));
  tidy();
}

void SharedFolders::learn(const std::string& machine, const std::string& folder, const std::string& fault) {
  const bool news = std::exchange(faults_[machine][folder], fault) != fault;
  scheduler_.changeMachine(machine, [&](Machine& host) {
    fault.empty() ? void(host.sharedFolders.insert(folder)) : void(host.sharedFolders.erase(folder));
  });
  if (!news || fault.empty()) return;
  for (const auto& [id, batch] : scheduler_.world().batches) {
    if (foldersOf(batch).contains(folder))
      recorder_.notify(id, fmt::format("{} is left out, as it does not share the folder {}: {}", machine,
                                       printable(folder), fault));
  }
}

bool SharedFolders::known(const message::Submit& request) {
  const Needs& needs = request.spec.needs;
  const auto staged = [](const Needs& some) { return some.staged; };
  if ((needs.staged && std::all_of(request.otherNeeds.begin(), request.otherNeeds.end(), staged)) ||
      faults_.empty())
    return true;
  if (tokensAsked_.insert(request.token).second) {
    for (const auto& [machine, faults] : faults_) {
      if (agents_.peerOf(machine)) ask(machine, needs.folder);
    }
  }
  const auto proof = proofs_.find(needs.folder);
  if (proof != proofs_.end() && context_.awake() - proof->second.asked < kWorthWaiting) return false;
  tokensAsked_.erase(request.token);
  return true;
}

void SharedFolders::tidy() {
  std::erase_if(proofs_, [&](const auto& entry) {
    const auto& [folder, proof] = entry;
    const bool done = proof.machines.empty() || context_.awake() - proof.asked > kPatience;
    if (done) context_.disk.remove(folder + "/" + proof.file);
    return done;
  });
}

void SharedFolders::abandonProofs() {
  for (auto& [folder, proof] : proofs_) proof.machines.clear();
  tidy();
}

std::optional<std::string> SharedFolders::machinesLeftOut(const Needs& needs) const {
  std::map<std::string, std::vector<std::string>> byFault;
  for (const auto& [machine, faults] : faults_) {
    const auto fault = faults.find(needs.folder);
    if (!needs.staged && agents_.peerOf(machine) && fault != faults.end() && !fault->second.empty())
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

}  // namespace evenkeel
