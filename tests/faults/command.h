#pragma once

#include "lab.h"

namespace evenkeel::faults {

/// Asks as the real client does: it starts a coordinator if need be, and asks again if that dies.
class Command {
 public:
  using Then = std::function<void(const message::Reply&)>;

  explicit Command(Lab& lab)
      : lab_(lab), process_(std::make_shared<Process>(lab.timeline, lab.here().clock)) {}
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  ~Command() { process_->kill(); }

  /// The last of them gets the reply.
  void ask(std::vector<message::Request> requests, Then then);
  void after(Seconds delay, Loop::Action action) { process_->after(delay, std::move(action)); }
  void hangUp();

 private:
  void send();
  void hear(const message::Reply& reply);
  void tryAgain();

  Lab& lab_;
  std::shared_ptr<Process> process_;
  std::shared_ptr<Connection> connection_;
  std::vector<message::Request> requests_;
  Then then_;
};

}  // namespace evenkeel::faults
