#include "worker/keeper/checkpoint_files.h"

#include <filesystem>

#include "base/system/files.h"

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
  makeFolders(home_.outputFolder(launch_.job.batch));
  std::vector sets{changesIn(folder_, {})};
  if (launch_.staged) sets.push_back(changesIn(launch_.context.folder, inputs_));
  writeCheckpoint(pathOf(launch_.attempt), {moving_.identity, launch_.attempt}, sets, state);
}

void CheckpointFiles::unpack() const {
  std::vector folders{folder_};
  if (launch_.staged) folders.push_back(launch_.context.folder);
  unpackFiles(pathOf(*moving_.resumes), {moving_.identity, *moving_.resumes}, folders);
}

void CheckpointFiles::unpackState(const StateSink& sink) const {
  evenkeel::unpackState(pathOf(*moving_.resumes), {moving_.identity, *moving_.resumes}, sink);
}

}  // namespace evenkeel
