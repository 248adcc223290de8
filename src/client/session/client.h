#pragma once

#include <functional>
#include <optional>

#include "base/domain/error.h"
#include "base/system/home.h"
#include "protocol/socket/channel.h"
#include "record/store/records.h"

namespace evenkeel {

/// A command's way to the coordinator and the record. It starts the coordinator when there is none,
/// and repeats a request whose coordinator died before answering.
class Client {
 public:
  enum class Starts { IfNeeded, Never };
  explicit Client(Starts starts = Starts::IfNeeded) : starts_(starts) {}

  /// Throws an Error if the request is refused. `preamble` sends what must come just before it.
  template <class Reply>
  Reply ask(const message::Any& request, const std::function<void(Channel&)>& preamble = {}) {
    message::Any reply = exchange(request, preamble);
    if (!std::holds_alternative<Reply>(reply))
      throw Error("the coordinator's reply makes no sense; run 'evenkeel shutdown' and try again");
    return std::get<Reply>(std::move(reply));
  }
  message::Progress progress(BatchId batch, bool withForecast) {
    return ask<message::Progress>(message::Watch{batch, std::nullopt, withForecast});
  }

  /// The coordinator is started first, as it checks the database and brings it up to date.
  Records& records();
  [[nodiscard]] const Home& home() const { return home_; }

 private:
  message::Any exchange(const message::Any& request, const std::function<void(Channel&)>& preamble);
  Channel& connection();

  Starts starts_;
  Home home_ = Home::fromEnvironment();
  std::optional<Channel> channel_;
  std::optional<Records> records_;
};

}  // namespace evenkeel
