#include "worker/agent/agent.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <csignal>
#include <list>
#include <map>

#include "base/domain/error.h"
#include "base/domain/overloaded.h"
#include "base/system/clock.h"
#include "base/system/processes.h"
#include "base/system/service_log.h"
#include "protocol/socket/link.h"
#include "protocol/socket/local_socket.h"
#include "worker/agent/inventory.h"
#include "worker/agent/membership.h"
#include "worker/agent/monitor.h"
#include "worker/agent/orphans.h"

namespace evenkeel {
namespace {

constexpr Seconds kReconnectPause{0.02};
/// A waiting command usually starts the next coordinator; the agent does so only after this long.
constexpr Seconds kRestartAfter{2};
constexpr Seconds kSavingPatience{45};
constexpr std::size_t kMostIdleKeepers = 256;
/// A job that takes its keeper down this often is at fault, and fails.
constexpr int kMostKeeperDeaths = 3;

class Agent {
 public:
  Agent(const Home& home, Descriptor lock)
      : home_(home), ownLock_(std::move(lock)), hello_(takeInventory(home)) {}

  void join(const JoinOptions& options) {
    if (!hello_.inventoryError.empty()) throw Error(hello_.inventoryError);
    idleLife_ = options.idleLife;
    membership_.emplace(home_, options, loop_,
                        Membership::Hooks{[this](const message::Any& message) { tell(message); },
                                          [this] { loseContact(); }, [this] { afterBeat(); }});
    lookAround();
  }

  void run() {
    loop_.onSignals({SIGTERM, SIGINT}, [this] { membership_ ? resign() : leave(); });
    reconnect();
    loop_.run();
    monitor_.reset();
    const bool allIdle = running_.empty();
    for (Keeper& keeper : keepers_) keeper.link.reset();
    for (const Keeper& keeper : keepers_) ::waitpid(keeper.process, nullptr, allIdle ? 0 : WNOHANG);
    if (!refusal_.empty()) throw Error(refusal_);
  }

 private:
  struct Keeper {
    pid_t process = 0;
    std::unique_ptr<Link> link;
    std::optional<AttemptId> attempt;
    JobId job;
    bool movable = false;
  };
  using KeeperRef = std::list<Keeper>::iterator;

  void reconnect() {
    if (!membership_ && !fileExists(home_.database())) return leave();
    try {
      const bool overdue = awakeTime() - lostContact_ > kRestartAfter;
      Descriptor socket = membership_ ? membership_->connect()
                          : overdue   ? connectOrStart(home_)
                                      : tryConnect(home_);
      if (!socket) return reconnectTimer_.fireWithin(kReconnectPause);
      coordinator_ = std::make_unique<Link>(
          loop_, std::move(socket), [this](message::Any received) { obey(std::move(received)); },
          [this] { loseContact(); });
      greet(false);
    } catch (const Error& failure) {
      logEvent(fmt::format("the agent cannot reach a coordinator: {}", failure.what()));
      if (!membership_ && running_.empty() && unrecorded_.empty()) return leave();
      reconnectTimer_.fireWithin(Seconds{10});
    }
  }

  void loseContact() {
    coordinator_.reset();
    if (!membership_) {
      lostContact_ = awakeTime();
      return reconnectTimer_.fireWithin(kReconnectPause);
    }
    membership_->disconnect();
    reapTimer_.fireWithin(Seconds{1});
    if (resigning_) return leave();
    if (std::exchange(inTouch_, false)) {
      logEvent("lost touch with the coordinator");
      lostContact_ = awakeTime();
    }
    reconnectTimer_.fireWithin(std::clamp((awakeTime() - lostContact_) / 4, Seconds{0.1}, Seconds{2}));
  }

  void tell(const message::Any& message) {
    if (coordinator_) coordinator_->send(message);
  }

  void afterBeat() {
    if (!std::exchange(inTouch_, true)) logEvent("joined the coordinator");
    for (const auto& [attempt, keeper] : running_)
      keeper->link->send(message::Lease{membership_->leaseEnd(attempt)});
  }

  void lookAround() {
    if (!running_.empty() || !unrecorded_.empty()) lastBusy_ = awakeTime();
    if (awakeTime() - lastBusy_ > idleLife_ && !resigning_) resign();
    if (coordinator_ && hello_.devicesStamp != home_.devicesStamp()) greet(true);
    lookTimer_.fireWithin(Seconds{1});
  }

  /// Saves or ends its jobs, and says so first, so that they need not wait for their leases. Asked again, it
  /// ends them all.
  void resign() {
    if (!coordinator_) return leave();
    const bool first = !std::exchange(resigning_, true);
    if (first) tell(message::Goodbye{});
    bool saving = false;
    for (const auto& [attempt, keeper] : running_) {
      const bool saves = first && keeper->movable;
      keeper->link->send(saves ? message::Any(message::Save{attempt})
                               : message::Stop{attempt, Outcome::Interrupted});
      saving = saving || saves;
    }
    if (saving) logEvent("saving the jobs that can be moved; a second signal stops them at once");
    saving ? savingTimer_.fireWithin(kSavingPatience) : leaveTimer_.fireWithin(Seconds{6});
  }

  void greet(bool answersRescan) {
    const bool changed = hello_.devicesStamp != home_.devicesStamp();
    if (changed) hello_ = takeInventory(home_);
    if (changed || !monitor_) startMonitor(true);
    message::Hello hello = hello_;
    hello.answersRescan = answersRescan;
    for (const auto& [attempt, keeper] : running_) hello.attempts.push_back(attempt);
    for (const auto& [attempt, ended] : orphaned_) hello.attempts.push_back(attempt);
    for (const auto& [attempt, ended] : unrecorded_) hello.attempts.push_back(attempt);
    if (membership_) membership_->describe(hello);
    coordinator_->queue(hello);
    // Together, so that no job starts on a GPU before its free memory is known.
    coordinator_->send(telemetry_);
    if (membership_) return answersRescan ? void() : membership_->begin();
    for (const auto& [attempt, ended] : unrecorded_) coordinator_->send(ended);
  }

  /// If a GPU driver crashes the monitor, the next one watches only the CPUs.
  void startMonitor(bool withGpus) {
    monitor_.reset();
    reapTimer_.fireWithin(Seconds{1});
    message::Hello orders{.inventory = hello_.inventory};
    std::erase_if(orders.inventory.devices,
                  [&](const Device& device) { return device.type == DeviceType::Gpu && !withGpus; });
    try {
      auto [ours, theirs] = makeSocketPair();
      spawnSelf("monitor", {theirs.get()});
      theirs = {};
      telemetry_ = briefMonitor(ours, orders.inventory);
      const auto forward = [this](const message::Any& news) {
        if (const auto* telemetry = std::get_if<message::Telemetry>(&news)) telemetry_ = *telemetry;
        tell(news);
      };
      monitor_ = std::make_unique<Link>(loop_, std::move(ours), forward, [this, withGpus] {
        withGpus ? startMonitor(false) : monitor_.reset();
      });

    } catch (const Error& failure) {
      logEvent(fmt::format("load is not watched: {}", failure.what()));
    }
  }

  void obey(message::Any received) {
    std::visit(Overloaded{[&](message::Launch& launch) { start(std::move(launch)); },
                          [&](message::Stop& stop) { this->stop(stop); },
                          [&](message::Save& save) {
                            running_.contains(save.attempt) ? running_[save.attempt]->link->send(save)
                                                            : void();
                          },
                          [&](message::Recorded& recorded) { forget(recorded.attempts); },
                          [&](message::Rescan&) { greet(true); }, [&](message::Goodbye&) { leave(); },
                          [&](auto& other) { membership_ ? obeyFromAfar(other) : void(); }},
               received);
  }

  void obeyFromAfar(const message::Any& received) {
    std::visit(Overloaded{[&](const message::Beat& beat) { membership_->answered(beat); },
                          [&](const message::CheckFolder& question) { tell(checked(question)); },
                          [&](const message::Probe& probe) { monitor_ ? monitor_->send(probe) : void(); },
                          [&](const message::Unreachable& trouble) {
                            if (std::exchange(trouble_, trouble.cause) != trouble.cause)
                              logEvent(trouble_ + "; trying again");
                          },
                          [&](const message::Refused& refused) {
                            refusal_ = refused.cause;
                            leave();
                          },
                          [](const auto&) {}},
               received);
  }

  void forget(const std::vector<AttemptId>& attempts) {
    for (const AttemptId attempt : attempts) {
      unrecorded_.erase(attempt);
      if (membership_) membership_->forget(attempt);
    }
  }

  /// Keepers end their jobs when their sockets close.
  void leave() { loop_.stop(); }

  KeeperRef idleKeeper() {
    if (!idle_.empty()) {
      const KeeperRef keeper = idle_.back();
      idle_.pop_back();
      return keeper;
    }
    reap();
    makeRoomForDescriptors(keepers_.size());
    auto [ours, theirs] = makeSocketPair();
    const pid_t process = spawnSelf("keeper", {theirs.get(), keepersLock_.get()});
    const auto keeper = keepers_.insert(keepers_.end(), {.process = process});
    keeper->link = std::make_unique<Link>(
        loop_, std::move(ours), [this, keeper](const message::Any& received) { hear(keeper, received); },
        [this, keeper] { bury(keeper); });
    return keeper;
  }

  void start(message::Launch launch) {
    lastBusy_ = awakeTime();
    try {
      if (resigning_) return report({launch.attempt, {.outcome = Outcome::Interrupted}});
      if (const auto ending = membership_ ? membership_->admit(launch) : std::nullopt)
        return report({launch.attempt, *ending});
      const KeeperRef keeper = idleKeeper();
      keeper->attempt = launch.attempt;
      keeper->job = launch.job;
      keeper->movable = launch.moving.has_value();
      running_[launch.attempt] = keeper;
      keeper->link->send(launch);
    } catch (const Error& failure) {
      // The machine is out of processes or descriptors. The job is not at fault, and is tried again shortly.
      logEvent(fmt::format("cannot start job {}: {}", toString(launch.job), failure.what()));
      orphan(launch.attempt, {.outcome = Outcome::Interrupted}, Seconds{1});
    }
  }

  void stop(const message::Stop& order) {
    if (const auto keeper = running_.find(order.attempt); keeper != running_.end())
      return keeper->second->link->send(order);
    if (!unrecorded_.contains(order.attempt)) orphan(order.attempt, {.outcome = order.outcome}, Seconds{0});
  }

  void hear(KeeperRef keeper, const message::Any& received) {
    if (const auto* refusal = std::get_if<message::NotSaved>(&received); refusal != nullptr && resigning_)
      return keeper->link->send(message::Stop{refusal->attempt, Outcome::Interrupted});
    const auto* ended = std::get_if<message::Ended>(&received);
    if (ended == nullptr) return tell(received);
    running_.erase(ended->attempt);
    keeper->attempt.reset();
    const bool keeperSignalled = ended->keeperRetires && ended->result.outcome == Outcome::Interrupted;
    report(keeperSignalled ? message::Ended{ended->attempt, afterKeeperDeath(keeper->job, ended->result)}
                           : *ended);
    if (ended->keeperRetires || idle_.size() >= kMostIdleKeepers) {
      keepers_.erase(keeper);
      reapTimer_.fireWithin(Seconds{1});
    } else {
      idle_.push_back(keeper);
    }
  }

  AttemptResult afterKeeperDeath(JobId job, AttemptResult result) {
    if (++keeperDeaths_[job] >= kMostKeeperDeaths) {
      result.outcome = Outcome::Signalled;
      result.signal = SIGKILL;
    }
    return result;
  }

  void bury(KeeperRef keeper) {
    if (const auto attempt = keeper->attempt) {
      logEvent(fmt::format("the keeper of job {} died", toString(keeper->job)));
      running_.erase(*attempt);
      orphanedSessions_.insert(keeper->process);
      orphan(*attempt, afterKeeperDeath(keeper->job, {.outcome = Outcome::Interrupted}), Seconds{0});
    }
    std::erase(idle_, keeper);
    keepers_.erase(keeper);
    reapTimer_.fireWithin(Seconds{1});
  }

  static void reap() {
    while (::waitpid(-1, nullptr, WNOHANG) > 0) {
    }
  }

  /// Reports the attempt as ended once none of its processes is left.
  void orphan(AttemptId attempt, const AttemptResult& result, Seconds delay) {
    orphaned_.try_emplace(attempt, message::Ended{attempt, result});
    orphanTimer_.fireWithin(delay);
  }

  void clearOrphans() {
    std::set<std::string> markers;
    for (const auto& [attempt, ended] : orphaned_) markers.insert(home_.marker(attempt));
    if (killOrphans(markers, orphanedSessions_)) return orphanTimer_.fireWithin(Seconds{0.05});
    orphanedSessions_.clear();
    for (const auto& [attempt, ended] : std::exchange(orphaned_, {})) {
      for (const std::string& folder :
           {home_.scratch(attempt), home_.checkpointFolder(attempt), home_.manifest(attempt)})
        removeTree(folder);
      report(ended);
    }
  }

  void report(const message::Ended& ended) {
    unrecorded_[ended.attempt] = ended;
    membership_ ? membership_->report(ended) : tell(ended);
  }

  Home home_;
  Descriptor ownLock_;
  /// Waits until the keepers of an earlier agent have ended their jobs.
  Descriptor keepersLock_ = lockFile(home_.lock("keepers"), true);
  message::Hello hello_;
  EventLoop loop_;
  EventLoop::Timer reconnectTimer_{loop_, [this] { reconnect(); }};
  EventLoop::Timer orphanTimer_{loop_, [this] { clearOrphans(); }};
  EventLoop::Timer reapTimer_{loop_, reap};
  std::unique_ptr<Link> coordinator_;
  std::unique_ptr<Link> monitor_;
  message::Telemetry telemetry_;
  Seconds lostContact_ = awakeTime();
  std::list<Keeper> keepers_;
  std::vector<KeeperRef> idle_;
  std::map<AttemptId, KeeperRef> running_;
  std::map<AttemptId, message::Ended> orphaned_;
  std::map<AttemptId, message::Ended> unrecorded_;
  std::set<pid_t> orphanedSessions_;
  std::map<JobId, int> keeperDeaths_;

  // Only with a coordinator on another machine.
  std::optional<Membership> membership_;
  EventLoop::Timer lookTimer_{loop_, [this] { lookAround(); }};
  EventLoop::Timer leaveTimer_{loop_, [this] { leave(); }};
  EventLoop::Timer savingTimer_{loop_, [this] { resign(); }};
  Seconds idleLife_ = kForever;
  Seconds lastBusy_ = awakeTime();
  bool inTouch_ = false;
  bool resigning_ = false;
  std::string trouble_;
  std::string refusal_;
};

}  // namespace

int runAgent(const Home& home) {
  enterService();
  Agent(home, passedDescriptor(0)).run();
  return 0;
}

int runJoinedAgent(const Home& home, const JoinOptions& options) {
  enterService();
  Agent agent(home, {});
  agent.join(options);
  agent.run();
  return 0;
}

}  // namespace evenkeel
