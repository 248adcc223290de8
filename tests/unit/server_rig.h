#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/policies/policies.h"
#include "server/coordinator.h"
#include "simulated_disk.h"

namespace evenkeel::test {

/// A simulated machine for the coordinator's parts, which keeps all that they send.
class ServerRig : public testing::Test, public CoordinatorHost {
 public:
  void reply(PeerId peer, const message::Reply& reply) override { replies.emplace_back(peer, reply); }
  void order(PeerId peer, const message::Order& order) override { orders.emplace_back(peer, order); }
  void flush() override {}
  void hangUp(PeerId peer) override { hungUp.push_back(peer); }
  void startAgent() override {}
  [[nodiscard]] bool agentLives() const override { return false; }
  [[nodiscard]] std::string devicesStamp() const override { return ""; }
  ClusterState reloadCluster() override { return {ClusterSettings{}}; }
  [[nodiscard]] bool isMember(const std::string& machine) const override { return machine != "stranger"; }
  [[nodiscard]] bool ownsHome() const override { return true; }
  Loop::Action inspection(std::shared_ptr<Revision> /*revision*/) override {
    return [] {};
  }
  [[nodiscard]] bool isHeld(const std::string& lock) const override { return locks.contains(lock); }
  void startOnce(const std::string& command, const LaunchContext& /*context*/,
                 const std::string& output) override {
    started.emplace(output, command);
  }
  void log(std::string_view /*text*/) override {}
  void exit() override {}

 protected:
  ~ServerRig() override { timeline.clear(); }

  void pass(double seconds = 2) { timeline.runFor(Seconds{seconds}); }

  /// Takes those of that kind.
  template <class Message, class Sent>
  static std::vector<Message> take(Sent& sent) {
    std::vector<Message> taken;
    std::erase_if(sent, [&](const auto& entry) {
      const auto* message = std::get_if<Message>(&entry.second);
      if (message != nullptr) taken.push_back(*message);
      return message != nullptr;
    });
    return taken;
  }

  faults::Timeline timeline{1};
  faults::SimulatedClock clock{timeline};
  faults::SimulatedDisk disk{timeline};
  std::shared_ptr<faults::Process> process = std::make_shared<faults::Process>(timeline, clock);
  Context context{{"/home", "/home"}, *process, disk, *this, [] {}, 2};
  std::vector<std::pair<PeerId, message::Reply>> replies;
  std::vector<std::pair<PeerId, message::Order>> orders;
  std::vector<PeerId> hungUp;
  std::set<std::string> locks;
  std::map<std::string, std::string> started;
};

}  // namespace evenkeel::test
