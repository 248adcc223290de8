#pragma once

#include <array>

#include "protocol/messages/wire.h"
#include "simulated_time.h"

namespace evenkeel::faults {

/// A stream of messages between two processes, in their real bytes. Like the real ones it keeps their order,
/// and ends rather than go on after a loss. Make it with std::make_shared().
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  enum Side { Caller, Listener };
  struct End {
    std::shared_ptr<Process> process;
    std::function<void(std::string_view)> hear;
    Loop::Action lost;
  };

  Connection(Timeline& timeline, double longestDelay) : timeline_(timeline), longestDelay_(longestDelay) {}

  void attach(Side side, End end) { ends_.at(side) = std::move(end); }
  template <class Set>
  void send(Side from, const Set& message) {
    sendBytes(from, message::encode(message));
  }
  /// The other side is told, after what has been sent.
  void close(Side side);
  /// What is on its way is lost. Each side may be told at once, or late.
  void sever();
  void stall(Seconds time);

  /// One message in that many comes twice; zero for none.
  std::size_t repeating = 0;

 private:
  void sendBytes(Side from, std::string bytes);
  void deliver(Side to, Loop::Action action);
  void tellOfLoss(Side side);

  Timeline& timeline_;
  double longestDelay_;
  std::array<End, 2> ends_;
  std::array<bool, 2> open_{true, true};
  std::array<Seconds, 2> lastArrival_{};
  Seconds stalledUntil_{};
  bool severed_ = false;
};

}  // namespace evenkeel::faults
