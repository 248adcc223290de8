#include "worker/agent/keeper_pool.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "base/domain/error.h"
#include "base/domain/job.h"

namespace evenkeel {
namespace {

constexpr std::size_t kMostIdleKeepers = 256;
constexpr int kMostSetbacks = 3;
/// Jobs that end elsewhere are never heard of again, so the oldest are forgotten.
constexpr std::size_t kJobsRemembered = 8192;
constexpr Seconds kShortagePause{1};
constexpr Seconds kLimitLife{60};

}  // namespace

KeeperPool::KeeperPool(const AgentContext& context, Report report, Loop::Action limitChanged)
    : context_(context),
      report_(std::move(report)),
      limitChanged_(std::move(limitChanged)),
      huntTimer_(context.loop, [this] { huntOrphans(); }),
      limitTimer_(context.loop, [this] {
        mostAttempts_.reset();
        limitChanged_();
      }) {}

void KeeperPool::start(const message::Launch& launch) {
  try {
    if (idle_.empty()) idle_.push_back(context_.host.startKeeper());
  } catch (const Error& failure) {
    return turnDown(launch, failure.what());
  }
  running_[launch.attempt] = {idle_.back(), launch.job, launch.moving.has_value()};
  idle_.pop_back();
  order(launch.attempt, launch);
}

void KeeperPool::turnDown(const message::Launch& launch, const std::string& cause) {
  context_.host.log(fmt::format("cannot start job {}: {}", toString(launch.job), cause));
  shrink();
  orphan({launch.attempt, {.outcome = Outcome::Interrupted, .fault = cause}}, kShortagePause);
}

void KeeperPool::order(AttemptId attempt, const message::KeeperOrder& order) {
  if (const auto found = running_.find(attempt); found != running_.end())
    context_.host.order(found->second.keeper, order);
}

void KeeperPool::stop(const message::Stop& order) {
  running_.contains(order.attempt) ? this->order(order.attempt, order)
                                   : orphan({order.attempt, {.outcome = order.outcome}}, {});
}

void KeeperPool::hearEnd(KeeperId keeper, const message::Ended& ended) {
  const auto was = running_.extract(ended.attempt);
  if (was.empty()) return;
  ended.keeperRetires || idle_.size() >= kMostIdleKeepers ? context_.host.dismiss(keeper)
                                                          : idle_.push_back(keeper);
  const JobId job = was.mapped().job;
  if (ended.result.outcome != Outcome::Interrupted) {
    setbacks_.erase(job);
    return report_(ended);
  }
  if (!ended.result.fault.empty()) return afterShortage(job, ended);
  message::Ended interrupted = ended;
  if (ended.keeperRetires) afterKeeperDeath(job, interrupted.result);
  report_(interrupted);
}

void KeeperPool::lose(KeeperId keeper) {
  std::erase(idle_, keeper);
  const auto found = std::find_if(running_.begin(), running_.end(),
                                  [&](const auto& entry) { return entry.second.keeper == keeper; });
  if (found == running_.end()) return;
  context_.host.log(fmt::format("the keeper of job {} died", toString(found->second.job)));
  message::Ended ended{found->first, {.outcome = Outcome::Interrupted}};
  afterKeeperDeath(found->second.job, ended.result);
  running_.erase(found);
  deadKeepers_.insert(keeper);
  orphan(ended, {});
}

bool KeeperPool::noteSetback(JobId job) {
  if (setbacks_.size() == kJobsRemembered && !setbacks_.contains(job)) setbacks_.erase(setbacks_.begin());
  if (++setbacks_[job] < kMostSetbacks) return false;
  setbacks_.erase(job);
  return true;
}

void KeeperPool::afterKeeperDeath(JobId job, AttemptResult& result) {
  if (!noteSetback(job)) return;
  result.outcome = Outcome::Signalled;
  result.signal = SIGKILL;
}

/// One for which the machine has no room even when it runs nothing else would be tried for ever.
void KeeperPool::afterShortage(JobId job, message::Ended ended) {
  if (running_.empty() && idle_.size() <= 1 && noteSetback(job)) {
    ended.result.outcome = Outcome::Exited;
    ended.result.exitCode = 1;
  }
  shrink();
  orphan(ended, kShortagePause);
}

/// Idle keepers would hold the very processes that jobs lack. One wave of failures halves the limit once.
void KeeperPool::shrink() {
  const std::size_t keepers = running_.size() + idle_.size();
  for (const KeeperId keeper : std::exchange(idle_, {})) context_.host.dismiss(keeper);
  if (context_.awake() - lastShrunk_ < kShortagePause) return;
  lastShrunk_ = context_.awake();
  mostAttempts_ = std::max<std::size_t>(std::min(keepers, mostAttempts_.value_or(keepers)) / 2, 1);
  limitTimer_.fireWithin(kLimitLife);
  limitChanged_();
}

void KeeperPool::orphan(const message::Ended& ended, Seconds delay) {
  if (!orphaned_.try_emplace(ended.attempt, ended).second) return;
  unhunted_.insert(ended.attempt);
  huntTimer_.fireWithin(delay);
}

void KeeperPool::huntOrphans() {
  const std::set<AttemptId> attempts = std::exchange(unhunted_, {});
  context_.loop.inBackground(
      [hunt = context_.host.orphanHunt(attempts, std::exchange(deadKeepers_, {})), attempts,
       home = context_.home, &disk = context_.disk] {
        hunt();
        for (const AttemptId attempt : attempts) {
          for (const std::string& folder : {home.scratch(attempt), home.checkpointFolder(attempt),
                                            home.manifest(attempt), home.standardInput(attempt)})
            disk.remove(folder);
        }
      },
      [this, attempts](const Loop::Failure&) {
        for (const AttemptId attempt : attempts) report_(orphaned_.extract(attempt).mapped());
      });
}

std::vector<AttemptId> KeeperPool::attempts() const {
  std::vector<AttemptId> all;
  all.reserve(running_.size() + orphaned_.size());
  for (const auto& [attempt, run] : running_) all.push_back(attempt);
  for (const auto& [attempt, ended] : orphaned_) all.push_back(attempt);
  return all;
}

}  // namespace evenkeel
