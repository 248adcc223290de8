#include "connection.h"

#include <algorithm>

namespace evenkeel::faults {
namespace {

Connection::Side opposite(Connection::Side side) {
  return side == Connection::Caller ? Connection::Listener : Connection::Caller;
}

}  // namespace

void Connection::deliver(Side to, Loop::Action action) {
  Seconds& arrival = lastArrival_.at(to);
  arrival = std::max(
      {arrival + Seconds{1e-7}, stalledUntil_, timeline_.now() + timeline_.chance.upTo(longestDelay_)});
  if (ends_.at(to).process) ends_.at(to).process->after(arrival - timeline_.now(), std::move(action));
}

void Connection::sendBytes(Side from, std::string bytes) {
  if (severed_ || !open_.at(from) || !ends_.at(from).process->alive()) return;
  const auto arrive = [self = shared_from_this(), to = opposite(from), bytes = std::move(bytes)] {
    if (!self->severed_ && self->open_.at(to)) self->ends_.at(to).hear(bytes);
  };
  deliver(opposite(from), arrive);
  if (timeline_.chance.oneIn(repeating)) deliver(opposite(from), arrive);
}

void Connection::tellOfLoss(Side side) {
  if (std::exchange(open_.at(side), false)) ends_.at(side).lost();
}

void Connection::close(Side side) {
  if (!std::exchange(open_.at(side), false) || severed_) return;
  deliver(opposite(side), [self = shared_from_this(), side] { self->tellOfLoss(opposite(side)); });
}

void Connection::sever() {
  if (std::exchange(severed_, true)) return;
  for (const Side side : {Caller, Listener}) {
    if (!ends_.at(side).process) continue;
    const Seconds delay = timeline_.chance.upTo(longestDelay_ * (timeline_.chance.oneIn(2) ? 1 : 500));
    ends_.at(side).process->after(delay, [self = shared_from_this(), side] { self->tellOfLoss(side); });
  }
}

void Connection::stall(Seconds time) { stalledUntil_ = timeline_.now() + time; }

}  // namespace evenkeel::faults
