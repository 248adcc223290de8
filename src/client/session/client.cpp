#include "client/session/client.h"

#include <fmt/core.h>

#include "base/domain/text.h"
#include "base/system/processes.h"
#include "client/grammar/arguments.h"
#include "client/session/console.h"
#include "protocol/socket/local_socket.h"

namespace evenkeel {

std::optional<std::string> whyStopped(const CommandChannel& channel) {
  const auto process = processInfo(peerProcess(channel.descriptor()));
  if (!process || !process->stopped) return std::nullopt;
  return fmt::format("the coordinator is stopped, and answers nothing; 'kill -CONT {}' lets it go on",
                     process->id);
}

CommandChannel& Client::connection() {
  if (channel_) return *channel_;
  Descriptor socket = starts_ == Starts::Never ? tryConnect(home_) : connectOrStart(home_);
  if (!socket) throw Error("the coordinator is not running");
  channel_.emplace(std::move(socket));
  noticeIfStopped();
  return *channel_;
}

Records& Client::records() {
  if (records_) return *records_;
  connection();
  return records_.emplace(home_.database());
}

BatchId Client::batch(const std::string& text) {
  const JobId named = target(text);
  return named.number == 0 ? named.batch : parseBatch(toString(named));
}

JobId Client::target(const std::string& text) {
  const std::size_t dot = isBatchName(text) ? text.size() : std::min(text.rfind('.'), text.size());
  const std::string name = text.substr(0, dot);
  if (!isBatchName(name)) return parseTarget(text);
  if (const auto named = records().batchNamed(name))
    return parseTarget(std::to_string(named->value) + text.substr(dot));
  throw Error(
      fmt::format("'{}' is neither a batch, such as 3, nor a job, such as 3.7, and no batch has that name",
                  printable(text, 40)));
}

void Client::noticeIfStopped() {
  const auto cause = whyStopped(*channel_);
  if (cause && ifStopped_ == IfStopped::Fail) throw Error(*cause);
  if (!std::exchange(saidStopped_, cause.has_value()) && cause) tell(*cause);
}

bool Client::awaitReply(const message::Request& request) {
  constexpr Seconds kLook{0.25};
  constexpr Seconds kQuiet{1.5};
  const auto* watch = std::get_if<message::Watch>(&request);
  const bool interruptible = watch != nullptr && watch->seenEnded && interruption() == 0;
  for (Seconds due = awakeTime() + kQuiet + (watch != nullptr ? watch->patience : Seconds{});
       !channel_->await(kLook);) {
    if (interruptible && interruption() != 0) return false;
    if (awakeTime() < due) continue;
    noticeIfStopped();
    due += kQuiet;
  }
  return true;
}

message::Reply Client::exchange(const message::Request& request,
                                const std::function<void(CommandChannel&)>& preamble) {
  constexpr int kMostTries = 200;
  for (int tries = 0; tries < kMostTries; ++tries) {
    CommandChannel& channel = connection();
    if (preamble) preamble(channel);
    channel.send(request);
    if (!awaitReply(request)) {
      channel_.reset();
      return progress(std::get<message::Watch>(request).batch, false);
    }
    std::optional<message::Reply> reply = channel.receive();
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
