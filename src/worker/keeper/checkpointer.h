#pragma once

#include "worker/keeper/checkpoint_files.h"
#include "worker/keeper/chores.h"
#include "worker/keeper/program_link.h"

namespace evenkeel {

/// Saves a job that can be moved, and resumes one. A job is let go only once its checkpoint is with the
/// coordinator.
class Checkpointer {
 public:
  struct Parts {
    AttemptLoop& loop;
    Chores& chores;
    const ProcessGroup& processes;
    RunClock& clock;
  };

  Checkpointer(const Home& home, const message::Launch& launch, const Versions& inputs, Parts parts);
  Checkpointer(const Checkpointer&) = delete;
  Checkpointer& operator=(const Checkpointer&) = delete;
  ~Checkpointer();

  /// Restores the files of the checkpoint that it resumes, if any. It stops the attempt if it cannot.
  void unpack();
  /// Before each start of the job.
  void equip(message::Launch& launch);
  /// Null unless the job is a portable program.
  ProgramLink* link() { return link_ ? &*link_ : nullptr; }
  /// Returns whether the program has just begun its work.
  bool hearProgram();
  void hearLastWords();
  /// Passes on a request to save. Returns how soon to call it again.
  Seconds askToSave();
  /// After the job has exited. Returns whether it saved itself in vain, and must be started again here.
  bool packItsFolder();
  void refuseToResume(const std::string& cause, bool spoilt = false);

  [[nodiscard]] bool saved() const { return saved_; }
  void amend(AttemptResult& result) const;

 private:
  [[nodiscard]] bool remote() const { return launch_.leaseEnd.has_value(); }
  [[nodiscard]] std::string pathOf(AttemptId attempt) const {
    return home_.output(launch_.job, attempt, Stream::Checkpoint);
  }
  bool restore(const std::function<void()>& steps);
  void signalJob();
  void saveProgram(const std::string& identity);
  bool secure(const StateSource& state);
  void giveUpSaving(const std::string& cause);

  const Home& home_;
  const message::Launch& launch_;
  Parts to_;
  CheckpointFiles files_;
  std::optional<ProgramLink> link_;
  bool resuming_ = false;
  bool greeted_ = false;
  std::optional<Seconds> saveAsked_;
  std::optional<Seconds> signalled_;  ///< When, in its run time.
  bool signalDue_ = false;
  Seconds lastLook_{};
  std::vector<pid_t> catchersSeen_;
  bool statusHidden_ = false;  ///< The signal went to a process other than the one whose status we get.
  bool exitedToSave_ = false;
  bool saved_ = false;
  Seconds saving_{};
  std::string fault_;
  bool spoilt_ = false;
};

}  // namespace evenkeel
