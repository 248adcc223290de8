#include "worker/agent/membership.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "base/domain/environment.h"
#include "base/domain/paths.h"
#include "base/domain/text.h"
#include "base/system/clock.h"
#include "base/system/processes.h"
#include "base/system/subprocess.h"
#include "protocol/cluster/slurm.h"
#include "protocol/cluster/staged_paths.h"
#include "protocol/socket/local_socket.h"

namespace evenkeel {
namespace {

constexpr Seconds kLongestBetweenBeats{2};
constexpr Seconds kSessionPatience{12};
/// A job is paused this far into its lease, to allow for slow signals and clocks that run apart.
constexpr double kSafeShare = 0.85;

}  // namespace

Membership::Membership(const Home& home, const JoinOptions& options, EventLoop& loop, Hooks hooks)
    : home_(home),
      options_(options),
      hooks_(std::move(hooks)),
      logs_(home, hooks_.send),
      beatTimer_(loop, [this] {
        if (relay_ == 0) return;
        if (awakeTime() - lastAnswer_ > kSessionPatience) return hooks_.silence();
        logs_.ship();
        beat();
      }) {
  const std::string path = home.state + "/instance";
  if (!fileExists(path)) writeFile(path, randomToken());
  // With the host's name, as the home may be on a shared disk.
  instance_ = readFile(path) + tryReadFile("/proc/sys/kernel/hostname").value_or("");

  if (const auto left = allocationTimeLeft()) leaves_ = timeSinceBoot() + *left;
  removeTree(home.state + "/scratch");
  removeTree(home.state + "/output");
}

Descriptor Membership::connect() {
  auto [ours, theirs] = makeSocketPair();
  relay_ = spawnDependent({helperPath("evenkeel-relay"), "spoke"}, {theirs.get()});
  lastAnswer_ = awakeTime();
  return std::move(ours);
}

void Membership::disconnect() {
  // Unless it has been reaped, when its id may be another's.
  if (relay_ != 0 && ::waitpid(relay_, nullptr, WNOHANG) == 0) ::kill(relay_, SIGKILL);
  relay_ = 0;
}

void Membership::describe(message::Hello& hello) const {
  hello.instance = instance_;
  hello.cacheSize = options_.cacheSize;
  if (leaves_) hello.leavesIn = *leaves_ - timeSinceBoot();
}

void Membership::begin() {
  unanswered_.clear();
  logs_.rewind();
  logs_.ship();
  beat();
}

void Membership::beat() {
  unanswered_.emplace_back(timeSinceBoot(), logs_.mark());
  hooks_.send(message::Beat{unanswered_.back().first});
  beatTimer_.fireWithin(std::min(terms_.leastLease / 8, kLongestBetweenBeats));
}

void Membership::ship() {
  if (relay_ != 0 && logs_.ship() && unanswered_.empty()) beat();
}

void Membership::answered(const message::Beat& beat) {
  for (; !unanswered_.empty() && unanswered_.front().first <= beat.sent; unanswered_.pop_front())
    logs_.confirm(unanswered_.front().second);
  terms_ = beat;
  lastAnswer_ = awakeTime();
  hooks_.renewal();
  ship();
}

/// The coordinator counts from when it heard that beat, which is later, so its lease is the longer.
Seconds Membership::leaseEnd(AttemptId attempt) const {
  const auto started = started_.find(attempt);
  const Seconds elapsed = started == started_.end() ? Seconds{0} : terms_.sent - started->second;
  return terms_.sent + kSafeShare * std::max(terms_.leastLease, terms_.leaseShare * elapsed);
}

std::optional<AttemptResult> Membership::admit(message::Launch& launch) {
  LaunchContext& context = launch.context;
  logs_.follow(launch.attempt, launch.job);
  // An order that was long on its way may have been given to another machine since.
  if (leaseEnd(launch.attempt) < timeSinceBoot()) return AttemptResult{.outcome = Outcome::Interrupted};
  if (launch.staged) {
    context.folder = home_.scratch(launch.attempt);
    makeFolders(context.folder);
    for (auto* paths : {&launch.outputs, &launch.outputFolders})
      std::erase_if(*paths, std::not_fn(isInnerPath));
  } else if (::access(context.folder.c_str(), X_OK) != 0) {
    return AttemptResult{.outcome = Outcome::Interrupted, .folderMissing = true};
  }
  started_[launch.attempt] = timeSinceBoot();
  launch.leaseEnd = leaseEnd(launch.attempt);
  if (::access(context.shell.c_str(), X_OK) != 0) context.shell = "/bin/sh";

  VariableChanges changes{{"EVENKEEL_AGENT", std::nullopt}, {"EVENKEEL_CACHE_BYTES", std::nullopt}};
  if (launch.moving) launch.moving->source.clear();
  for (const std::string& name : launch.unset) changes[name] = std::nullopt;
  for (const std::string& entry :
       split(context.environment + "PWD=" + context.folder + '\0' + home_.marker(launch.attempt), '\0'))
    changes[entry.substr(0, entry.find('='))] = entry.substr(entry.find('=') + 1);
  context.environment = withChanges(environment_, changes);
  context.niceness = std::max(context.niceness, ::nice(0));
  return std::nullopt;
}

void Membership::report(const message::Ended& ended) {
  started_.erase(ended.attempt);
  logs_.finish(ended);
  ship();
}

void Membership::forget(AttemptId attempt) { logs_.forget(attempt); }

message::CheckFolder checked(message::CheckFolder question) {
  if (::access(question.folder.c_str(), X_OK) != 0) {
    question.fault = errno == ENOENT ? "it is missing there" : std::strerror(errno);
  } else if (!fileExists(question.folder + "/" + question.file)) {
    question.fault = "a different folder has that name there";
  }
  return question;
}

}  // namespace evenkeel
