#include "client/session/client.h"

#include <fmt/core.h>

#include "protocol/socket/local_socket.h"

namespace evenkeel {

Channel& Client::connection() {
  if (channel_) return *channel_;
  Descriptor socket = starts_ == Starts::Never ? tryConnect(home_) : connectOrStart(home_);
  if (!socket) throw Error("the coordinator is not running");
  return channel_.emplace(std::move(socket));
}

Records& Client::records() {
  if (records_) return *records_;
  connection();
  return records_.emplace(home_.database());
}

message::Any Client::exchange(const message::Any& request, const std::function<void(Channel&)>& preamble) {
  constexpr int kMostTries = 200;
  for (int tries = 0; tries < kMostTries; ++tries) {
    Channel& channel = connection();
    if (preamble) preamble(channel);
    channel.send(request);
    std::optional<message::Any> reply = channel.receive();
    if (reply && std::holds_alternative<message::Refused>(*reply))
      throw Error(std::get<message::Refused>(*reply).cause);
    if (reply && !std::holds_alternative<message::Goodbye>(*reply)) return std::move(*reply);
    channel_.reset();
    const auto* watch = std::get_if<message::Watch>(&request);
    if (reply && watch != nullptr && watch->seenEnded) {
      throw Error(
          fmt::format("the coordinator was shut down. Batch {0} is kept; 'evenkeel wait {0}' goes on with it",
                      watch->batch.value));
    }
  }
  throw Error(fmt::format("the coordinator keeps stopping; see {}", home_.serviceLog()));
}

}  // namespace evenkeel
