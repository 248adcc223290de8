#include "protocol/cluster/slurm.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/domain/error.h"
#include "base/domain/quantities.h"
#include "base/domain/shell_words.h"
#include "base/domain/text.h"
#include "base/system/clock.h"
#include "base/system/processes.h"
#include "base/system/service_log.h"
#include "base/system/subprocess.h"
#include "protocol/messages/client_messages.h"
#include "protocol/socket/channel.h"
#include "protocol/socket/local_socket.h"

namespace evenkeel {
namespace {

constexpr Seconds kPatience{60};
/// Slurm's controller serves many people.
constexpr Seconds kBetweenLooks{5};
constexpr Seconds kFirstPause{10};
constexpr Seconds kLongestPause{600};

/// Decides when to ask for more agents.
class Provider {
 public:
  Provider(const ClusterFiles& files, const SlurmSettings& settings)
      : jobs_(files, settings), nodes_(settings.nodes) {}

  /// `started` counts all attempts so far, to tell whether agents do any good.
  void react(std::size_t waiting, std::size_t started) {
    if (started != std::exchange(started_, started)) fruitless_ = 0;
    if (awakeTime() < nextLook_ || (waiting == 0 && !mayBePending_)) return;
    nextLook_ = awakeTime() + kBetweenLooks;
    try {
      waiting == 0 ? jobs_.cancelPending() : fill(waiting);
      mayBePending_ = waiting > 0;
    } catch (const Error& failure) {
      pause_ = std::clamp(2 * pause_, kFirstPause, kLongestPause);
      nextLook_ = awakeTime() + pause_;
      trouble = fmt::format("{}; trying again in {}", failure.what(), toString(pause_));
    }
  }

  std::string trouble;

 private:
  void fill(std::size_t waiting) {
    std::set<std::string> active = jobs_.active(false);
    for (int index = 1; index <= nodes_ && active.size() < waiting; ++index) {
      const std::string member = SlurmJobs::memberName(index);
      if (!active.insert(member).second) continue;
      if (fruitless_++ >= 2 * nodes_) {
        fruitless_ -= 2;
        throw Error("Slurm's agents end without taking a job; see " + jobs_.logOf(member));
      }
      jobs_.submit(member);
      if (fruitless_ > 1) continue;
      trouble.clear();
      pause_ = {};
    }
  }

  SlurmJobs jobs_;
  int nodes_;
  int fruitless_ = 0;
  std::size_t started_ = 0;
  bool mayBePending_ = true;
  Seconds nextLook_{};
  Seconds pause_{};
};

}  // namespace

SlurmJobs::SlurmJobs(ClusterFiles files, SlurmSettings settings)
    : files_(std::move(files)),
      settings_(std::move(settings)),
      jobName_("evenkeel-" + files_.ownAccess().cluster) {}

std::string SlurmJobs::memberName(int index) { return fmt::format("slurm{}", index); }

bool SlurmJobs::isMember(const std::string& name) {
  constexpr std::string_view kStem = "slurm";
  return name.starts_with(kStem) && name.size() > kStem.size() &&
         name.find_first_not_of("0123456789", kStem.size()) == std::string::npos;
}

std::string SlurmJobs::run(std::vector<std::string> words, std::string input) const {
  const std::string name = words[0];
  const auto path = std::find_if(settings_.variables.begin(), settings_.variables.end(),
                                 [](const auto& v) { return v.starts_with("PATH="); });
  const auto found =
      path == settings_.variables.end() ? std::nullopt : findProgram(name, path->substr(5), settings_.folder);
  words[0] = found ? *found : requireProgram(name, "slurm-client");
  const Captured result = runCaptured({words, settings_.variables, std::move(input), kPatience});
  if (result.status != 0)
    throw Error(fmt::format("{} failed: {}", name,
                            result.timedOut ? "it does not answer"
                                            : printable(join(split(trimmed(result.err), '\n'), "; "), 400)));
  return result.out;
}

void SlurmJobs::submit(const std::string& member, bool onlyTest) const {
  std::vector<std::string> words{"sbatch",   "--chdir",     settings_.folder,
                                 "--output", logOf(member), "--no-requeue"};
  words.insert(words.end(), settings_.options.begin(), settings_.options.end());
  words.insert(words.end(), {"--job-name", jobName_, "--comment", member, "--nodes", "1"});
  if (onlyTest) words.emplace_back("--test-only");
  // The invitation is part of the script, so that it is in no process list and needs no shared folder.
  run(words, fmt::format("#!/bin/sh\nEVENKEEL_HOME=$(mktemp -d) || exit\nexport EVENKEEL_HOME\n"
                         "exec {} agent --join - --idle {} --discard-home <<'INVITATION'\n{}INVITATION\n",
                         shellQuoted(ownProgramPath()), settings_.idle.count(),
                         formatAccess(files_.invitation(member))));
}

std::set<std::string> SlurmJobs::active(bool onlyPending) const {
  std::vector<std::string> words{"squeue", "--noheader", "--me", "--name", jobName_, "--format", "%k"};
  if (onlyPending) words.emplace_back("--states=PENDING");
  std::set<std::string> members;
  for (const std::string& line : split(run(words), '\n')) members.emplace(trimmed(line));
  members.erase("");
  return members;
}

void SlurmJobs::cancelPending() const {
  if (!active(true).empty())
    run({"scancel", "--user", std::to_string(::getuid()), "--name", jobName_, "--state", "PENDING"});
}

int runSlurmService(const Home& home) {
  enterService();
  const ClusterFiles files(home);
  Provider provider(files, files.slurm().value());
  Channel<message::Reply, message::Request> coordinator(tryConnect(home));
  while (coordinator.send(message::AskDemand{provider.trouble})) {
    const auto reply = coordinator.receive();
    const auto* demand = reply ? std::get_if<message::Demand>(&*reply) : nullptr;
    if (demand == nullptr) break;
    provider.react(demand->waiting, demand->started);
    sleepFor(Seconds{0.5});
  }
  return 0;
}

std::optional<Seconds> allocationTimeLeft() {
  const std::string job = environmentValue("SLURM_JOB_ID");
  const auto squeue = findProgram("squeue", environmentValue("PATH"), ".");
  if (job.empty() || !squeue) return std::nullopt;
  // [DAYS-][HOURS:]MINUTES:SECONDS, or a word.
  const std::vector<std::string> parts = split(
      trimmed(runCaptured({{*squeue, "--noheader", "--job", job, "--format", "%L"}, {}, "", kPatience}).out),
      '-');
  double seconds = 0;
  for (const std::string& field : split(parts.back(), ':')) {
    const auto number = toNumber(field);
    if (!number) return std::nullopt;
    seconds = 60 * seconds + *number;
  }
  return Seconds{seconds + (parts.size() > 1 ? 86400 * toNumber(parts[0]).value_or(0) : 0)};
}

}  // namespace evenkeel
