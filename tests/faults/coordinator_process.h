#pragma once

#include "lab.h"
#include "server/coordinator.h"

namespace evenkeel::faults {

/// The production coordinator, on a simulated machine.
class CoordinatorProcess : public CoordinatorHost, public std::enable_shared_from_this<CoordinatorProcess> {
 public:
  explicit CoordinatorProcess(Lab& lab)
      : lab_(lab), process_(std::make_shared<Process>(lab.timeline, lab.here().clock)) {}

  void start();
  /// As by SIGKILL, which may be in the middle of one of its actions.
  void end();
  void accept(const std::shared_ptr<Connection>& connection, bool isAgent);
  [[nodiscard]] bool listens(bool toOtherMachines) const {
    return logic_ && !exiting_ && (hubRuns_ || !toOtherMachines);
  }
  Process& process() { return *process_; }
  [[nodiscard]] const std::map<PeerId, std::shared_ptr<Connection>>& peers() const { return peers_; }

  void reply(PeerId peer, const message::Reply& reply) override;
  void order(PeerId peer, const message::Order& order) override { unflushed_.emplace_back(peer, order); }
  void flush() override;
  void hangUp(PeerId peer) override;
  void startAgent() override;
  [[nodiscard]] bool agentLives() const override { return lab_.here().agent != nullptr; }
  [[nodiscard]] std::string devicesStamp() const override { return ""; }
  ClusterState reloadCluster() override;
  [[nodiscard]] bool isMember(const std::string& /*machine*/) const override { return true; }
  [[nodiscard]] bool ownsHome() const override { return true; }
  Loop::Action inspection(std::shared_ptr<Revision> revision) override;
  [[nodiscard]] bool isHeld(const std::string& lock) const override { return lab_.locksHeld.contains(lock); }
  void startOnce(const std::string& command, const LaunchContext& /*context*/,
                 const std::string& output) override {
    lab_.notified[command].insert(output);
  }
  void log(std::string_view text) override { lab_.trace("coordinator", text); }
  void exit() override { exiting_ = true; }

 private:
  Lab& lab_;
  std::shared_ptr<Process> process_;
  std::optional<Coordinator> logic_;
  std::map<PeerId, std::shared_ptr<Connection>> peers_;
  std::vector<std::pair<PeerId, message::Order>> unflushed_;
  PeerId lastPeer_;
  bool hubRuns_ = false;
  bool exiting_ = false;
};

}  // namespace evenkeel::faults
