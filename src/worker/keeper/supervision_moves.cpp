// Saving a job, and resuming one. A job is let go only once its checkpoint is with the coordinator.
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "base/domain/environment.h"
#include "base/domain/error.h"
#include "base/domain/shell_words.h"
#include "base/domain/text.h"
#include "base/system/service_log.h"
#include "record/portable/program_file.h"
#include "worker/keeper/supervision.h"

namespace evenkeel {
namespace {

/// For a job to get ready for its signal, or a program to reach a check.
constexpr Seconds kReadyPatience{30};
constexpr Seconds kSavingPatience{30 * 60};
constexpr Seconds kLookAgain{0.05};
/// Shells and interpreters catch the common signals before a script has set its own handler.
constexpr Seconds kStartUpTime{3};

/// The processes that would catch the signal, leaving out those below another that would. The job's own
/// shell counts only if no other does, as shells catch some signals for their own ends.
std::vector<pid_t> catchersOf(int signal, pid_t job, const std::string& shell) {
  const std::vector<ProcessInfo> processes = allProcesses();
  std::vector<pid_t> catchers = descendantsOf({::getpid()}, processes);
  std::erase_if(catchers, [&](pid_t process) {
    return ((statusField(process, "SigCgt", 16) >> (signal - 1)) & 1) == 0;
  });
  const std::string words = tryReadFile(fmt::format("/proc/{}/cmdline", job)).value_or("");
  if (catchers.size() > 1 && words.starts_with(shell + '\0' + "-c")) std::erase(catchers, job);
  for (const pid_t below : descendantsOf(catchers, processes)) std::erase(catchers, below);
  return catchers;
}

}  // namespace

bool Supervision::unpack() {
  const message::Moving& moving = *launch_.moving;
  try {
    files_.emplace(home_, launch_, inputs_);
    if (moving.signal == 0) link_.emplace();
    if (!moving.source.empty() && !require(runChore([&] { files_->linkInputs(); }))) return false;
  } catch (const std::exception& failure) {
    fail(failure.what(), 1);
    return false;
  }
  if (!noteInputs()) return false;
  if (!moving.resumes) return true;
  const std::string path = home_.output(launch_.job, *moving.resumes, Stream::Checkpoint);
  ChoreReport report = remote() ? runRelay("fetch-checkpoint", {path}) : ChoreReport{true};
  if (report.succeeded) report = runChore([&] { files_->unpack(); });
  if (!report.succeeded) refuseToResume(report.text, report.spoilt);
  resuming_ = report.succeeded && link_;
  return report.succeeded;
}

void Supervision::equip(message::Launch& launch) {
  const ControlStart start = !resuming_              ? StartAfresh
                             : launch_.moving->again ? StartResumingAgain
                                                     : StartResuming;
  VariableChanges changes{{"EVENKEEL_CHECKPOINT", files_->folder()}};
  if (link_)
    changes = {{"EVENKEEL_CONTROL", ProgramLink::variable(spools_[0].writer(), spools_[1].writer(), start)}};
  launch.context.environment = withChanges(launch.context.environment, changes);
  // A shell that stayed would add its own words to the output if the program were killed.
  if (link_ && commandWords(launch.command, 1) == std::vector{soleProgram(launch.command).value_or("")})
    launch.command.insert(0, "exec ");
  // Running the command again would empty the files that it redirects to. The checkpoint has them, and
  // the arguments. Nor may the state's folder allow running programs.
  if (resuming_) launch.command = "exec /bin/sh " + shellQuoted(files_->program());
}

void Supervision::hearProgram() {
  const auto [type, content] = link_->receive();
  if (type == PacketHello && resuming_) return resumeProgram();
  if (type == PacketStopped) return saveProgram(std::string(content));
  if (type == PacketFailed) {
    resuming_ ? refuseToResume(std::string(content)) : giveUpSaving(std::string(content));
  } else if (type == PacketHello || type == PacketResumed) {
    std::error_code checkedWhenSaving;
    if (!resuming_) std::filesystem::copy_file(content, files_->program(), checkedWhenSaving);
    if (resuming_) stalledFor_ = awakeTime() - started_;
    resuming_ = false;
    greeted_ = true;
    reportPace();
  }
}

void Supervision::hearLastWords() {
  while (resuming_ && !stopAs_ && link_->descriptor() >= 0) hearProgram();
  if (resuming_ && result_.shellStatus() != 128 + SIGKILL) refuseToResume("the program does not start there");
  result_.counted = link_->counted();
}

void Supervision::resumeProgram() {
  const ChoreReport report = runChore([&] {
    // If the program has gone, its own last words say why.
    files_->unpackState([&](std::string_view piece) { link_->send(PacketState, piece); });
  });
  report.succeeded ? void(link_->send(PacketCommit)) : refuseToResume(report.text, report.spoilt);
}

void Supervision::refuseToResume(const std::string& cause, bool spoilt) {
  if (stopAs_) return;
  stopAs_ = Outcome::NotResumed;
  result_.fault = cause;
  result_.checkpointSpoilt = spoilt;
}

Seconds Supervision::askToSave() {
  if (!saveAsked_ || saved_ || resuming_) return kForever;
  if (signalDue_ && link_ && greeted_) {
    link_->askToStop();
    saveAsked_ = awakeTime();
    signalDue_ = false;
  } else if (const int signal = launch_.moving->signal;
             signalDue_ && !link_ &&
             (runTime() > kStartUpTime || (signal != SIGINT && signal != SIGTERM && signal != SIGHUP))) {
    files_->noteSavedState();
    for (const pid_t process : catchersOf(launch_.moving->signal, job_, launch_.context.shell)) {
      ::kill(process, launch_.moving->signal);
      signalled_ = runTime();
      statusHidden_ = process != job_;
      signalDue_ = false;
    }
  }
  const Seconds left = *saveAsked_ + (signalDue_ || link_ ? kReadyPatience : kSavingPatience) - awakeTime();
  if (left > Seconds{0}) return signalDue_ ? kLookAgain : left;
  giveUpSaving(link_        ? "it did not stop, as it is waiting for input or output"
               : signalDue_ ? "it does not catch the signal"
                            : "it did not exit after the signal");
  return kForever;
}

void Supervision::giveUpSaving(const std::string& cause) {
  if (std::exchange(saveAsked_, std::nullopt) && !stopAs_)
    keeper_.agent.send(message::NotSaved{launch_.attempt, cause});
}

bool Supervision::secure(const StateSource& state) {
  const std::string path = home_.output(launch_.job, launch_.attempt, Stream::Checkpoint);
  ChoreReport report = runChore([&] { files_->pack(state); });
  if (report.succeeded && remote()) report = runRelay("send-checkpoint", {path});
  if (!report.succeeded || remote()) {
    for (const std::string& file : {path, path + ".part"}) ::unlink(file.c_str());
  }
  // One that has died does not run on, and its end must count as part of the move.
  pollfd link{link_ ? link_->descriptor() : -1, 0, 0};
  const bool died = link_ && (job_ == 0 || ::poll(&link, 1, 0) > 0);
  if (!report.succeeded && !died) giveUpSaving(report.text);
  return saved_ = report.succeeded;
}

void Supervision::saveProgram(const std::string& identity) {
  const Seconds stopped = awakeTime();
  const Seconds worked = runTime();
  logEvent(fmt::format("job {} stopped {:.1f} ms after it was asked to", toString(launch_.job),
                       (stopped - saveAsked_.value_or(stopped)).count() * 1000));
  if (identityOfProgram(files_->program()) != identity) giveUpSaving("no copy of its program could be kept");
  // After a failure, the rest of its state is read and dropped as the job is watched.
  const bool safe =
      saveAsked_ && secure([&] {
        const auto [type, content] = link_->receive();
        if (type == PacketState || type == PacketWhole) return content;
        throw Error(type == PacketFailed ? std::string(content) : "it ended while it was being saved");
      });
  link_->send(safe ? PacketCommit : PacketGoOn);
  result_.saving = awakeTime() - stopped;
  stalledFor_ = awakeTime() - started_ - worked;
}

bool Supervision::packItsFolder() {
  // As in "train; echo done". To run a finished job again from its checkpoint is the lesser harm.
  const bool savedUnseen = statusHidden_ && result_.succeeded() && files_->savedStateChanged();
  if (result_.shellStatus() != SavedStatus && !savedUnseen) return false;
  result_.exitCode = SavedStatus;
  const Seconds worked = *std::exchange(signalled_, std::nullopt);
  // Its helpers, such as a tee, may still be writing.
  awaitUntil(Seconds{2}, [&] { return !anyProcess_; });
  endAllProcesses();
  if (!secure({})) return !stopAs_;
  result_.saving = runTime() - worked;
  result_.elapsed = worked;
  return false;
}

}  // namespace evenkeel
