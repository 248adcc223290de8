#include "worker/keeper/checkpoint_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/domain/paths.h"
#include "base/system/files.h"
#include "protocol/cluster/staged_paths.h"

namespace evenkeel {

namespace fs = std::filesystem;

CheckpointFiles::CheckpointFiles(const Home& home, const message::Launch& launch, const Versions& inputs)
    : home_(home),
      launch_(launch),
      moving_(*launch.moving),
      inputs_(inputs),
      folder_(home.checkpointFolder(launch.attempt)) {
  removeTree(folder_);
  makeFolders(folder_);
}

CheckpointFiles::~CheckpointFiles() { removeTree(folder_); }

void CheckpointFiles::linkInputs() const {
  const std::string& scratch = launch_.context.folder;
  ::umask(launch_.context.umask);
  makeParentFolders(scratch + "/");

  for (const std::string& input : moving_.inputs) {
    for (const InputFile& file : filesOf(moving_.source, input)) {
      const std::string from = fmt::format("{}/{}", moving_.source, file.path);
      const std::string to = fmt::format("{}/{}", scratch, file.path);
      const bool rewritten =
          std::any_of(launch_.outputs.begin(), launch_.outputs.end(),
                      [&](const std::string& output) { return isAtOrBelow(file.path, output); });
      makeParentFolders(to);
      if (rewritten || ::linkat(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), AT_SYMLINK_FOLLOW) != 0)
        fs::copy_file(from, to, fs::copy_options::skip_existing);
    }
  }
}

void CheckpointFiles::dropInputs() const {
  for (const auto& [path, version] : versionsIn(launch_.context.folder)) {
    if (inputs_.contains(path) && inputs_.at(path) == version)
      ::unlink(fmt::format("{}/{}", launch_.context.folder, path).c_str());
  }
}

void CheckpointFiles::noteSavedState() {
  try {
    savedState_ = versionsIn(folder_);
  } catch (const fs::filesystem_error&) {
    savedState_.clear();
  }
}

bool CheckpointFiles::savedStateChanged() const { return savedState_ != versionsIn(folder_); }

std::string CheckpointFiles::pathOf(AttemptId attempt) const {
  return home_.output(launch_.job, attempt, Stream::Checkpoint);
}

void CheckpointFiles::pack(const StateSource& state) const {
  std::vector sets{changesIn(folder_, {})};
  if (launch_.staged) sets.push_back(changesIn(launch_.context.folder, inputs_));
  writeCheckpoint(pathOf(launch_.attempt), {moving_.identity, launch_.attempt}, sets, state);
}

void CheckpointFiles::unpack() const {
  std::vector folders{folder_};
  if (launch_.staged) folders.push_back(launch_.context.folder);
  ::umask(launch_.context.umask);
  unpackFiles(pathOf(*moving_.resumes), {moving_.identity, *moving_.resumes}, folders);
}

void CheckpointFiles::unpackState(const StateSink& sink) const {
  evenkeel::unpackState(pathOf(*moving_.resumes), {moving_.identity, *moving_.resumes}, sink);
}

}  // namespace evenkeel
