#pragma once

#include <map>

#include "worker/agent/agent_host.h"

namespace evenkeel {

/// Runs attempts under keepers, and reports each as ended only once none of its processes is left.
class KeeperPool {
 public:
  using Report = std::function<void(const message::Ended&)>;

  /// `limitChanged` is called when mostAttempts() has.
  KeeperPool(const AgentContext& context, Report report, Loop::Action limitChanged);

  void start(const message::Launch& launch);
  /// Also for one that it does not know, whose processes may have outlived an earlier agent.
  void stop(const message::Stop& order);
  void order(AttemptId attempt, const message::KeeperOrder& order);
  /// Does not start it, and reports that after a while, as the machine's trouble will not have passed at
  /// once.
  void turnDown(const message::Launch& launch, const std::string& cause);
  void hearEnd(KeeperId keeper, const message::Ended& ended);
  void lose(KeeperId keeper);

  struct Running {
    KeeperId keeper;
    JobId job;
    bool movable = false;
  };
  [[nodiscard]] const std::map<AttemptId, Running>& running() const { return running_; }
  /// Those that it has yet to report.
  [[nodiscard]] std::vector<AttemptId> attempts() const;
  [[nodiscard]] bool holds(AttemptId attempt) const {
    return running_.contains(attempt) || orphaned_.contains(attempt);
  }
  /// Set for a while after the machine has run short of something.
  [[nodiscard]] std::optional<std::size_t> mostAttempts() const { return mostAttempts_; }
  [[nodiscard]] std::size_t jobsWithSetbacks() const { return setbacks_.size(); }

 private:
  /// Returns whether the job has had too many, and is itself the likely cause.
  bool noteSetback(JobId job);
  void afterKeeperDeath(JobId job, AttemptResult& result);
  void afterShortage(JobId job, message::Ended ended);
  void shrink();
  void orphan(const message::Ended& ended, Seconds delay);
  void huntOrphans();

  const AgentContext& context_;
  Report report_;
  Loop::Action limitChanged_;
  std::vector<KeeperId> idle_;
  std::map<AttemptId, Running> running_;
  std::map<AttemptId, message::Ended> orphaned_;
  std::set<AttemptId> unhunted_;
  std::set<KeeperId> deadKeepers_;
  std::map<JobId, int> setbacks_;
  std::optional<std::size_t> mostAttempts_;
  Seconds lastShrunk_ = -kForever;
  Timer huntTimer_;
  Timer limitTimer_;
};

}  // namespace evenkeel
