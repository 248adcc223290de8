#pragma once

#include "base/system/home.h"
#include "protocol/messages/keeper_messages.h"
#include "worker/keeper/folder_changes.h"

namespace evenkeel {

/// The files that go with a movable job: the folder that it saves itself in, or else its program, and
/// what it has changed in its scratch folder.
class CheckpointFiles {
 public:
  /// `inputs` is the scratch folder before the job has touched it. What stays so need not be carried.
  CheckpointFiles(const Home& home, const message::Launch& launch, const Versions& inputs);
  CheckpointFiles(const CheckpointFiles&) = delete;
  CheckpointFiles& operator=(const CheckpointFiles&) = delete;
  ~CheckpointFiles();

  [[nodiscard]] const std::string& folder() const { return folder_; }
  /// A job goes on with the program that it began with, whatever becomes of that file.
  [[nodiscard]] std::string program() const { return folder_ + "/program"; }

  void noteSavedState();
  [[nodiscard]] bool savedStateChanged() const;

  void pack(const StateSource& state) const;
  void unpack() const;
  void unpackState(const StateSink& sink) const;

 private:
  [[nodiscard]] std::string pathOf(AttemptId attempt) const;

  const Home& home_;
  const message::Launch& launch_;
  const message::Moving& moving_;
  const Versions& inputs_;
  std::string folder_;
  Versions savedState_;
};

}  // namespace evenkeel
