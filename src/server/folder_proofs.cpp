#include "server/folder_proofs.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "base/system/files.h"
#include "protocol/cluster/settings.h"

namespace evenkeel {
namespace {

constexpr Seconds kWorthWaiting{2};
constexpr Seconds kPatience{30};

}  // namespace

FolderProofs::~FolderProofs() {
  for (auto& [folder, proof] : open_) proof.machines.clear();
  tidy();
}

message::CheckFolder FolderProofs::ask(const std::string& machine, const std::string& folder) {
  if (!open_.contains(folder)) {
    const std::string file = ".evenkeel-" + randomToken();
    openFile(folder + "/" + file, O_WRONLY | O_CREAT | O_EXCL);
    open_[folder].file = file;
  }
  Proof& proof = open_[folder];
  proof.asked = awakeTime();
  proof.machines.insert(machine);
  return {folder, proof.file};
}

bool FolderProofs::answer(const std::string& machine, const message::CheckFolder& answer) {
  const bool asked = awaits(machine, answer.folder) && open_[answer.folder].file == answer.file;
  if (asked) open_[answer.folder].machines.erase(machine);
  tidy();
  return asked;
}

void FolderProofs::tidy() {
  std::erase_if(open_, [](const auto& entry) {
    const auto& [folder, proof] = entry;
    const bool done = proof.machines.empty() || awakeTime() - proof.asked > kPatience;
    if (done) ::unlink((folder + "/" + proof.file).c_str());
    return done;
  });
}

bool FolderProofs::fresh(const std::string& folder) const {
  return open_.contains(folder) && awakeTime() - open_.at(folder).asked < kWorthWaiting;
}

bool FolderProofs::awaits(const std::string& machine, const std::string& folder) const {
  return open_.contains(folder) && open_.at(folder).machines.contains(machine);
}

}  // namespace evenkeel
