#include "command.h"

namespace evenkeel::faults {

void Command::ask(std::vector<message::Request> requests, Then then) {
  requests_ = std::move(requests);
  then_ = std::move(then);
  send();
}

void Command::send() {
  if (!connection_) {
    connection_ = lab_.connect(
        {process_, [this](std::string_view bytes) { hear(message::decode<message::Reply>(bytes)); },
         [this] { tryAgain(); }},
        nullptr, true);
  }
  if (!connection_) return after(Seconds{0.03} + lab_.timeline.chance.upTo(0.3), [this] { send(); });
  for (const message::Request& request : requests_) connection_->send(Connection::Caller, request);
}

void Command::hear(const message::Reply& reply) {
  if (std::holds_alternative<message::Goodbye>(reply)) return tryAgain();
  require(then_ != nullptr, "a command gets a reply that it did not ask for");
  std::exchange(then_, nullptr)(reply);
}

void Command::tryAgain() {
  hangUp();
  if (then_) send();
}

void Command::hangUp() {
  if (connection_) std::exchange(connection_, nullptr)->close(Connection::Caller);
}

}  // namespace evenkeel::faults
