#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/domain/error.h"
#include "protocol/cluster/settings.h"

namespace evenkeel::relay {

/// The server will not have these credentials, or is not the one that the certificate names.
class AccessRefused : public Error {
 public:
  using Error::Error;
};

/// An agent may publish only under `from`, and subscribe only under `to`.
struct Subjects {
  Subjects(const std::string& cluster, const std::string& name)
      : from("evenkeel." + cluster + ".from." + name), to("evenkeel." + cluster + ".to." + name) {}

  /// The name in a subject under `from`.
  static std::string senderOf(std::string_view subject);

  std::string from;
  std::string to;
};

struct Delivery {
  std::string subject;
  std::string reply;
  std::string data;
};

/// A TLS connection that reconnects by itself. Callbacks come on the library's threads.
class Nats {
 public:
  struct Callbacks {
    std::function<void()> reconnected;
    std::function<void()> closed;
  };

  /// Throws AccessRefused, or an Error if the server cannot be reached.
  explicit Nats(const Access& access, Callbacks callbacks = {});
  ~Nats();

  void publish(const std::string& subject, std::string_view data);
  /// Empty if no answer came.
  std::optional<std::string> request(const std::string& subject, std::string_view data, Seconds patience);
  /// Of the subscriptions in one `group`, only one gets each message.
  void subscribe(const std::string& subject, std::function<void(Delivery)> handler,
                 const char* group = nullptr);
  void flush();
  /// Has JetStream keep what is published to `subject` until someone listens at `destination`.
  void ensureStream(const std::string& name, const std::string& subject, const std::string& destination);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace evenkeel::relay
