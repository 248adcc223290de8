#include "server/coordinator.h"

#include <fmt/core.h>

#include <csignal>
#include <deque>
#include <list>

#include "base/domain/overloaded.h"
#include "base/system/clock.h"
#include "base/system/processes.h"
#include "base/system/service_log.h"
#include "protocol/socket/link.h"
#include "protocol/socket/local_socket.h"
#include "server/cluster_services.h"
#include "server/core.h"

namespace evenkeel {
namespace {

constexpr Seconds kIdleLife{30 * 60};
constexpr Seconds kHousekeeping{5};
constexpr Seconds kMachineWatch{0.25};
constexpr Seconds kAgentRetry{0.1};
constexpr Seconds kAgentPatience{60};
constexpr Seconds kSavingPatience{45};
/// A watcher hears of ended jobs no more often than this, and hears something at least that often.
constexpr Seconds kWatchRest{0.03};
constexpr Seconds kWatchPulse{0.25};

class Coordinator {
 public:
  explicit Coordinator(const Home& home) : home_(home), core_(home) { listen(); }

  void run() {
    loop_.onSignals({SIGTERM, SIGINT}, [this] { beginShutdown(false); });
    findAgent();
    housekeepingTimer_.fireWithin(kHousekeeping);
    loop_.run();
  }

 private:
  struct Peer {
    std::unique_ptr<Link> link;
    std::vector<JobSpec> jobs;
    std::vector<Example> examples;
    std::deque<message::Any> requests;  ///< Waiting for the agent, or for news.
    std::optional<BatchId> follows;
    Seconds lastReply{};
    std::string machine;  ///< Set for the session of another machine's agent.
  };
  using PeerRef = std::list<Peer>::iterator;

  void listen() {
    listenerWatch_.reset();
    listener_ = listenAt(home_);
    listenerWatch_.emplace(loop_, listener_.get(), [this] { accept(); });
  }

  /// False once the home has been deleted, even if another coordinator has made it anew.
  [[nodiscard]] bool ownsHome() const { return fileIdentity(home_.database()) == databaseIdentity_; }

  void rescan() {
    if (agent_ != nullptr && !core_.knowsDevicesFile() && !std::exchange(rescanning_, true))
      agent_->send(message::Rescan{});
  }

  void accept() {
    Descriptor socket = acceptOwnUser(listener_.get());
    if (!socket) return;
    if (!makeRoomForDescriptors(peers_.size()) && agent_ != nullptr) {
      Channel(std::move(socket)).send(message::Refused{"too many evenkeel commands are connected at once"});
      return;
    }
    const auto peer = peers_.emplace(peers_.end());
    peer->link = std::make_unique<Link>(
        loop_, std::move(socket), [this, peer](message::Any received) { hear(peer, std::move(received)); },
        [this, peer] { drop(peer); });
  }

  void drop(PeerRef peer) {
    if (const auto session = sessions_.find(peer->machine);
        session != sessions_.end() && session->second == peer) {
      sessions_.erase(session);
      core_.lose(peer->machine);
    }
    if (agent_ == peer->link.get()) {
      agent_ = nullptr;
      agentMissingSince_ = awakeTime();
      agentTimer_.fireWithin(kAgentRetry);
      if (!stopping_) logEvent("the agent is gone");
    }
    peers_.erase(peer);
    scheduleTurn();
  }

  void findAgent() {
    if (agent_ != nullptr ||
        (core_.greeted() && !cluster_.running() && core_.world().batches.empty() && !requestsWait_))
      return;
    // If the lock is taken, an agent lives and is about to connect.
    try {
      if (const Descriptor lock = lockFile(home_.lock("agent"), false))
        spawnService(home_, "agent", {lock.get()});
    } catch (const Error& failure) {
      logEvent(failure.what());
    }
    agentTimer_.fireWithin(awakeTime() - agentMissingSince_ > Seconds{2} ? Seconds{2} : kAgentRetry);
    scheduleTurn();
  }

  /// Such a peer is heard only as an agent, and only about its own machine.
  void hearFromAfar(PeerRef peer, const message::Any& received) {
    const auto session = sessions_.find(peer->machine);
    if (session == sessions_.end() || session->second != peer) {
      const auto* hello = std::get_if<message::Hello>(&received);
      const auto [verdict, cause] = hello == nullptr || stopping_
                                        ? std::pair(Core::Verdict::TryLater, std::string())
                                        : core_.judge(peer->machine, *hello);
      if (verdict == Core::Verdict::Refused) peer->link->send(message::Refused{cause});
      if (verdict != Core::Verdict::Welcome) return drop(peer);
      // Orders for the old session must not reach the new one ahead of its reconciliation.
      advance();
      if (session != sessions_.end()) drop(session->second);
      sessions_[peer->machine] = peer;
    }
    try {
      core_.hearFrom(peer->machine, received);
    } catch (const Error& failure) {
      logEvent(fmt::format("{}: {}", peer->machine, failure.what()));
      drop(peer);
    }
    scheduleTurn();
  }

  message::Done reloadCluster() {
    for (const std::string& machine : core_.reloadCluster()) {
      if (!sessions_.contains(machine)) continue;
      sessions_[machine]->link->send(message::Refused{"this invitation has been revoked"});
      drop(sessions_[machine]);
    }
    cluster_.reload();
    machineTimer_.fireWithin(kMachineWatch);
    return {};
  }

  void watchMachines() {
    core_.watchMachines();
    scheduleTurn();
    if (cluster_.running()) machineTimer_.fireWithin(kMachineWatch);
  }

  void greet(PeerRef peer, const message::Hello& hello) {
    agent_ = peer->link.get();
    rescanning_ = false;
    const bool first = !core_.greeted();
    core_.greet(hello);
    if (stopping_ && !patient_) core_.interruptAll(true);
    try {
      if (first) reloadCluster();
    } catch (const Error& failure) {
      logEvent(clusterFault_ = fmt::format("other machines cannot join: {}", failure.what()));
    }
  }

  void hear(PeerRef peer, message::Any received) {
    if (!peer->machine.empty()) return hearFromAfar(peer, received);
    if (const auto* joined = std::get_if<message::Joined>(&received)) {
      peer->machine = joined->machine;
      return;
    }
    if (const auto* telemetry = std::get_if<message::Telemetry>(&received)) {
      core_.observe("", *telemetry);
      return scheduleTurn();
    }
    lastActive_ = awakeTime();
    if (const auto* ended = std::get_if<message::Ended>(&received)) {
      core_.attemptEnded("", *ended);
    } else if (const auto* paced = std::get_if<message::Paced>(&received)) {
      core_.observe("", *paced);
    } else if (const auto* refusal = std::get_if<message::NotSaved>(&received)) {
      core_.observe("", *refusal);
      if (stopping_ && !patient_) core_.interruptAll(true);
    } else if (const auto* hello = std::get_if<message::Hello>(&received)) {
      greet(peer, *hello);
    } else if (auto* part = std::get_if<message::Jobs>(&received)) {
      std::move(part->jobs.begin(), part->jobs.end(), std::back_inserter(peer->jobs));
    } else if (auto* more = std::get_if<message::Examples>(&received)) {
      std::move(more->examples.begin(), more->examples.end(), std::back_inserter(peer->examples));
    } else {
      if (const auto* shutdown = std::get_if<message::Shutdown>(&received))
        beginShutdown(shutdown->afterRunningJobs);
      if (agent_ == nullptr && !requestsWait_) agentMissingSince_ = awakeTime();
      peer->requests.push_back(std::move(received));
    }
    scheduleTurn();
  }

  /// One turn handles all that arrived together, so under load many changes share one commit.
  void scheduleTurn() {
    if (!std::exchange(turnScheduled_, true)) loop_.post([this] { turn(); });
  }

  void turn() {
    turnScheduled_ = false;
    advance();
    requestsWait_ = false;
    bool served = false;
    for (Peer& peer : peers_) {
      while (!peer.requests.empty() && serve(peer, peer.requests.front())) {
        served = served || !std::holds_alternative<message::Watch>(peer.requests.front());
        peer.requests.pop_front();
      }
    }
    if (served || requestsWait_) advance();
    if (const auto delay = core_.nextTurnIn()) turnTimer_.fireWithin(*delay);
    const bool settled = !core_.anyReachableAttempt() && !(patient_ && core_.unrecorded());
    if (stopping_ && (settled || agentOverdue())) finishShutdown();
  }

  void advance() {
    const std::vector<Order> orders =
        core_.turn(agent_ != nullptr && (!stopping_ || (patient_ && !core_.world().attempts.empty())));
    std::set<Link*> links;
    for (const auto& [machine, order] : orders) {
      const auto session = sessions_.find(machine);
      Link* link = machine.empty()              ? agent_
                   : session == sessions_.end() ? nullptr
                                                : session->second->link.get();
      if (link != nullptr) (*links.insert(link).first)->queue(order);
    }
    for (Link* link : links) link->flush();
  }

  [[nodiscard]] bool agentOverdue() const {
    return agent_ == nullptr && awakeTime() - agentMissingSince_ > kAgentPatience;
  }

  /// Whether the request can be answered from what the agent has reported so far.
  bool prepared(const message::Any& request) {
    rescan();
    const bool needsDevices =
        !std::holds_alternative<message::Watch>(request) && !std::holds_alternative<message::Cancel>(request);
    const auto* submit = std::get_if<message::Submit>(&request);
    if (submit != nullptr && !core_.foldersKnown(*submit)) {
      requestsWait_ = true;
      return false;
    }
    if (needsDevices ? agent_ != nullptr && core_.knowsDevicesFile() : core_.greeted()) return true;
    if (agentOverdue()) throw Error(fmt::format("the agent does not start; see {}", home_.serviceLog()));
    requestsWait_ = true;
    if (agent_ == nullptr) agentTimer_.fireWithin(kAgentRetry);
    return false;
  }

  /// Returns false if the request must wait.
  bool serve(Peer& peer, const message::Any& request) {
    std::optional<message::Any> reply;
    try {
      if (std::holds_alternative<message::Shutdown>(request) || !prepared(request)) return false;
      reply = answer(peer, request);
    } catch (const Error& failure) {
      reply = message::Refused{failure.what()};
    }
    if (!reply) return false;
    peer.link->send(*reply);
    peer.lastReply = awakeTime();
    return true;
  }

  std::optional<message::Any> answer(Peer& peer, const message::Any& request) {
    using Reply = std::optional<message::Any>;
    return std::visit(
        Overloaded{
            [&](const message::Submit& r) -> Reply { return submit(peer, r); },
            [&](const message::Watch& r) -> Reply { return watch(peer, r); },
            [&](const message::Cancel& r) -> Reply { return core_.cancel(r.job); },
            [&](const message::Retry& r) -> Reply { return core_.retry(r.job); },
            [&](const message::Move& r) -> Reply { return core_.move(r); },
            [&](const message::Drain& r) -> Reply { return core_.drain(r); },
            [&](const message::Import&) -> Reply { return core_.import(std::exchange(peer.examples, {})); },
            [&](const message::Prune& r) -> Reply { return core_.prune(r.olderThan, batchesFollowed()); },
            [&](const message::Probed& r) -> Reply { return core_.recordSpeeds(r); },
            [&](const message::ReloadModel&) -> Reply { return core_.reloadModel(); },
            [&](const message::ReloadCluster&) -> Reply { return reloadCluster(); },
            [&](const message::Probe&) -> Reply { return core_.probeMachines(); },
            [&](const message::AskDemand& r) -> Reply { return core_.demand(r); },
            [&](const message::ListDevices&) -> Reply {
              message::DeviceList list = core_.devices();
              if (!clusterFault_.empty()) list.warnings.push_back(clusterFault_);
              return list;
            },
            [&](const message::AskAgenda&) -> Reply { return core_.agenda(); },
            [&](const message::Predict& r) -> Reply { return core_.predict(r); },
            [](const auto&) -> Reply { throw Error("that message is not a request"); }},
        request);
  }

  message::Accepted submit(Peer& peer, const message::Submit& request) {
    std::vector<JobSpec> jobs = std::exchange(peer.jobs, {});
    if (stopping_ && !(patient_ && request.spec.needs.nested))
      throw Error("the coordinator is shutting down; try again when it has");
    message::Accepted accepted = core_.submit(request, std::move(jobs));
    peer.follows = accepted.batch;
    return accepted;
  }

  std::optional<message::Any> watch(Peer& peer, const message::Watch& request) {
    peer.follows = request.batch;
    const auto batch = core_.world().batches.find(request.batch);
    if (request.seenEnded) {
      const bool live = batch != core_.world().batches.end();
      const bool news = live && batch->second.counts.ended() != *request.seenEnded;
      const Seconds wait = peer.lastReply + (news ? kWatchRest : kWatchPulse) - awakeTime();
      if (wait > Seconds{0} && (live || !core_.progress(request.batch, false).ended)) {
        turnTimer_.fireWithin(wait);
        return std::nullopt;
      }
    }
    return core_.progress(request.batch, request.wantsForecast);
  }

  [[nodiscard]] std::set<BatchId> batchesFollowed() const {
    std::set<BatchId> followed;
    for (const Peer& peer : peers_) {
      if (peer.follows) followed.insert(*peer.follows);
    }
    return followed;
  }

  void keepHouse() {
    const bool commandsConnected = peers_.size() > (agent_ == nullptr ? 0U : 1U);
    if (commandsConnected || cluster_.running() || !core_.world().batches.empty()) lastActive_ = awakeTime();
    if (awakeTime() - lastActive_ > kIdleLife || !ownsHome()) beginShutdown(false);
    if (ownsHome() && !fileExists(socketPath(home_))) listen();
    rescan();
    housekeepingTimer_.fireWithin(kHousekeeping);
  }

  void beginShutdown(bool patient) {
    patient_ = patient && (patient_ || !stopping_);
    stopping_ = true;
    core_.startOnlyNested();
    if (!patient_) {
      core_.interruptAll(ownsHome());
      savingTimer_.fireWithin(kSavingPatience);
    }
    scheduleTurn();
  }

  void finishShutdown() {
    // An agent that is still starting would otherwise start a new coordinator.
    if (agent_ == nullptr && !agentOverdue() && ownsHome() && !lockFile(home_.lock("agent"), false))
      return turnTimer_.fireWithin(kAgentRetry);
    const std::size_t unfinished = core_.world().batches.size();
    if (ownsHome()) removeSocket(home_);
    for (Peer& peer : peers_) {
      if (!peer.requests.empty() && std::holds_alternative<message::Shutdown>(peer.requests.front())) {
        peer.link->send(message::Done{
            core_.unrecorded() ? "the record cannot be written, so the jobs that ended last will run again"
                               : "",
            unfinished});
      } else if (peer.machine.empty()) {
        peer.link->send(message::Goodbye{});
      }
    }
    loop_.stop();
  }

  Home home_;
  Core core_;
  EventLoop loop_;
  Descriptor listener_;
  std::optional<EventLoop::Watch> listenerWatch_;
  std::string databaseIdentity_ = fileIdentity(home_.database());
  EventLoop::Timer turnTimer_{loop_, [this] { scheduleTurn(); }};
  EventLoop::Timer agentTimer_{loop_, [this] { findAgent(); }};
  EventLoop::Timer housekeepingTimer_{loop_, [this] { keepHouse(); }};
  EventLoop::Timer machineTimer_{loop_, [this] { watchMachines(); }};
  EventLoop::Timer savingTimer_{loop_, [this] {
                                  core_.interruptAll(false);
                                  scheduleTurn();
                                }};
  ClusterServices cluster_{home_, loop_};
  std::string clusterFault_;
  std::list<Peer> peers_;
  std::map<std::string, PeerRef> sessions_;
  Link* agent_ = nullptr;
  Seconds agentMissingSince_ = awakeTime();
  Seconds lastActive_ = awakeTime();
  bool turnScheduled_ = false;
  bool requestsWait_ = false;
  bool rescanning_ = false;
  bool stopping_ = false;
  bool patient_ = false;  ///< Running jobs may finish before the shutdown.
};

}  // namespace

int runCoordinator(const Home& home) {
  enterService();
  // The system releases the lock at exit, so whoever waits for it knows that the record is closed.
  passedDescriptor(0).release();
  Descriptor report = passedDescriptor(1);
  std::optional<Coordinator> coordinator;
  try {
    coordinator.emplace(home);
  } catch (const Error& failure) {
    writeFully(report.get(), failure.what());
    return 1;
  }
  report = {};
  coordinator->run();
  return 0;
}

}  // namespace evenkeel
