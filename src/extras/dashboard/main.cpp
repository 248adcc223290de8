// evenkeel-dashboard: the web server, apart because its library brings OpenSSL and Brotli along.
#include <fmt/format.h>
#include <httplib.h>

#include "analysis/report/page.h"
#include "base/domain/error.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "client/grammar/extra_commands.h"
#include "client/session/console.h"
#include "protocol/cluster/settings.h"
#include "views.h"

namespace evenkeel {
namespace {

using httplib::Request;
using httplib::Response;

constexpr const char* kLoopback = "127.0.0.1";
constexpr const char* kPlainText = "text/plain; charset=utf-8";

std::string tokenOf(const Home& home) {
  constexpr std::size_t kShortest = 16;
  const std::string path = home.state + "/dashboard-token";
  if (!fileExists(path)) writeFile(path, randomToken() + '\n', 0600);
  std::string token(trimmed(readFile(path)));
  if (token.size() < kShortest) throw Error(path + " is too short to be a token; delete it to get a new one");
  return token;
}

/// It takes as long wherever they differ.
bool sameSecret(std::string_view given, std::string_view secret) {
  unsigned difference = given.size() == secret.size() ? 0 : 1;
  for (std::size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned>(given[i] ^ secret[i % secret.size()]);
  return difference == 0;
}

using View = std::function<std::string(Client&, const Request&)>;

void serve(httplib::Server& server, const char* path, const char* type, View view) {
  server.Get(path, [type, view = std::move(view)](const Request& request, Response& response) {
    try {
      // Starting a coordinator would also start jobs, which a page must not do.
      Client client(Client::Starts::Never);
      response.set_content(view(client, request), type);
    } catch (const std::exception& failure) {
      response.status = 503;
      response.set_content(failure.what(), kPlainText);
    }
  });
}

int runDashboard(const std::vector<std::string>& words) {
  const Subcommand command = dashboardSubcommand();
  const Arguments arguments(command, words);
  arguments.expectWords(0, 0);
  int port = parseInteger(arguments.value("port").value_or("7420"), "--port", 0, 65535);

  const std::string token = tokenOf(Home::fromEnvironment());
  httplib::Server server;
  server.set_default_headers({{"Cache-Control", "no-store"},
                              {"Referrer-Policy", "no-referrer"},
                              {"X-Content-Type-Options", "nosniff"},
                              {"X-Frame-Options", "DENY"}});
  // The library's own options would let two servers share a port.
  server.set_socket_options([](int socket) {
    const int yes = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server.set_pre_routing_handler([&](const Request& request, Response& response) {
    const bool known = sameSecret(request.get_param_value("token"), token) ||
                       sameSecret(request.get_header_value("Authorization"), "Bearer " + token);
    if (known && request.method == "GET") return httplib::Server::HandlerResponse::Unhandled;
    response.status = known ? 405 : 401;
    response.set_content(
        known ? "The dashboard is read-only.\n" : "Use the address that 'evenkeel dashboard' printed.\n",
        kPlainText);
    return httplib::Server::HandlerResponse::Handled;
  });
  server.Get("/", [](const Request&, Response& response) {
    response.set_content(dashboardPage(), "text/html; charset=utf-8");
  });
  const auto jobIn = [](const Request& request) { return parseTarget(request.get_param_value("id")); };
  serve(server, "/state", "application/json",
        [](Client& client, const Request&) { return stateView(client); });
  serve(server, "/jobs", "application/json",
        [&](Client& client, const Request& request) { return jobsView(client, jobIn(request)); });
  serve(server, "/job", "application/json",
        [&](Client& client, const Request& request) { return jobView(client, jobIn(request)); });
  serve(server, "/metrics", "text/plain; version=0.0.4; charset=utf-8",
        [](Client& client, const Request&) { return prometheusView(client); });
  if (port == 0 ? (port = server.bind_to_any_port(kLoopback)) < 0 : !server.bind_to_port(kLoopback, port))
    throwSystemError(fmt::format("cannot listen on port {}, so choose another with --port", port));
  print(fmt::format("http://{}:{}/?token={}\n", kLoopback, port, token));
  return server.listen_after_bind() ? 0 : 1;
}

}  // namespace
}  // namespace evenkeel

int main(int count, char** words) {
  try {
    return evenkeel::runDashboard({words + 1, words + count});
  } catch (const std::exception& failure) {
    evenkeel::tell(failure.what());
    return 255;
  }
}
