#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "analysis/report/text_table.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "base/system/subprocess.h"
#include "cli/subcommands.h"
#include "client/session/client.h"
#include "client/session/console.h"
#include "protocol/cluster/slurm.h"

namespace evenkeel {
namespace {

constexpr std::size_t kLargestCredentials = 1 << 20;
constexpr int kMostNodes = 1000;

std::string relay(const char* role, const std::string& input = "") {
  const Captured result =
      runCaptured({{requireHelper("evenkeel-relay", "evenkeel-cluster"), role}, {}, input});
  if (result.status != 0) throw Error(printable(trimmed(result.err), 500));
  return result.out;
}

void reload() { Client().ask<message::Done>(message::ReloadCluster{}); }

ClusterFiles existingCluster() {
  ClusterFiles files(Home::fromEnvironment());
  if (!files.exist())
    throw Error("there is no cluster yet; make one with 'evenkeel cluster init --listen HOST:PORT'");
  return files;
}

std::pair<std::string, std::string> hostAndPort(const std::string& address, const char* option) {
  const std::size_t colon = address.rfind(':');
  const bool plain =
      address.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:[]") ==
      std::string::npos;
  if (colon == std::string::npos || colon == 0 || !plain)
    throw Error(fmt::format("{} must be HOST:PORT, not '{}'", option, printable(address, 80)));
  return {address.substr(0, colon), std::to_string(parseInteger(address.substr(colon + 1),
                                                                fmt::format("{}'s port", option), 1, 65535))};
}

std::optional<std::string> credentialsOption(const Arguments& arguments) {
  const auto path = arguments.value("credentials");
  if (!path) return std::nullopt;
  const std::string text(trimmed(withoutByteOrderMark(readFile(*path, kLargestCredentials))));
  if (text.find(':') == std::string::npos && text.find("-----BEGIN") == std::string::npos)
    throw Error(printable(*path) + " must hold USER:PASSWORD, or be a NATS .creds file");
  return text;
}

void prepareOwnServer(const Arguments& arguments, const ClusterFiles& files, ClusterSettings& settings,
                      Access& access) {
  requireProgram("nats-server", "nats-server");
  const auto [host, port] = hostAndPort(settings.listen = arguments.value("listen").value_or(""), "--listen");
  const bool everywhere = isListed(host, "0.0.0.0 [::]");
  const std::string ownName(trimmed(tryReadFile("/proc/sys/kernel/hostname").value_or("")));
  settings.advertise =
      arguments.value("advertise").value_or(everywhere ? ownName + ":" + port : settings.listen);
  hostAndPort(settings.advertise, "--advertise");
  access.url = fmt::format("tls://{}:{}", everywhere ? "127.0.0.1" : host, port);
  access.hostname = relay("keys");
  access.certificate = readFile(files.path("certificate.pem"));
  access.credentials = "coordinator:" + randomToken();
}

std::string serverComplaint(const ClusterFiles& files) {
  const std::string log = tryReadFile(files.path("nats.log")).value_or("");
  const std::size_t fatal = log.rfind("[FTL] ");
  return fatal == std::string::npos ? ""
                                    : "nats-server says: " + printable(split(log.substr(fatal + 6), '\n')[0]);
}

int init(const Arguments& arguments) {
  arguments.expectWords(1, 1);
  const ClusterFiles files(Home::fromEnvironment());
  if (files.exist())
    throw Error(
        fmt::format("there is a cluster already; to start afresh, run 'evenkeel shutdown' and delete {}",
                    files.path("")));
  if (arguments.has("listen") == arguments.has("server"))
    throw Error("cluster init needs --listen HOST:PORT, or --server URL for a NATS of your own");
  ClusterSettings settings;
  Access access{.cluster = randomToken().substr(0, 8), .name = "coordinator"};
  try {
    makeFolders(files.path("members"));
    if (arguments.has("listen")) {
      prepareOwnServer(arguments, files, settings, access);
    } else {
      access.url = arguments.value("server").value_or("");
      access.credentials = credentialsOption(arguments).value_or("");
      if (access.credentials.empty()) throw Error("--server needs --credentials FILE");
      if (const auto authority = arguments.value("ca"))
        access.certificate = readFile(*authority, kLargestCredentials);
    }
    files.save(settings);
    files.saveOwnAccess(access);
    reload();
    relay("check", formatAccess(access));
  } catch (const Error& failure) {
    const std::string complaint = serverComplaint(files);
    files.remove();
    reload();
    throw Error(complaint.empty() ? failure.what() : complaint);
  }
  tell("the cluster is ready; add a machine with 'evenkeel cluster invite NAME > NAME.invite'");
  return 0;
}

int invite(const Arguments& arguments) {
  arguments.expectWords(2, 2);
  const ClusterFiles files = existingCluster();
  const std::string& name = arguments.words()[1];
  const bool ownServer = !files.settings().listen.empty();
  const auto credentials = credentialsOption(arguments);
  const Access own = files.ownAccess();
  checkMemberName(name);
  if (ownServer && credentials) throw Error("--credentials is for a NATS server of your own");
  if (!ownServer && !credentials && !files.hasMember(name)) {
    throw Error(fmt::format(
        "give --credentials FILE, for a NATS user that may publish only to evenkeel.{0}.from.{1}.> and "
        "subscribe only to evenkeel.{0}.to.{1}.>",
        own.cluster, name));
  }
  files.addMember(name, credentials);
  reload();
  Access access = files.invitation(name);
  const std::string text = formatAccess(access);
  access.url = own.url;
  if (ownServer) relay("check", formatAccess(access));
  // It is a secret, and the shell has made the file by the usual umask.
  if (isRegularFile(STDOUT_FILENO)) ::fchmod(STDOUT_FILENO, 0600);
  return print(text);
}

int revoke(const Arguments& arguments) {
  arguments.expectWords(2, 2);
  const ClusterFiles files = existingCluster();
  const std::string& name = arguments.words()[1];
  const std::vector<std::string> members = files.members();
  if (std::count(members.begin(), members.end(), name) == 0)
    throw Error(
        fmt::format("no machine named '{}' was invited{}", printable(name, 60), suggestion(name, members)));
  files.removeMember(name);
  reload();
  if (files.settings().listen.empty())
    tell("the coordinator refuses it now; remove its user from your NATS server too");
  return 0;
}

int slurm(const Arguments& arguments) {
  const ClusterFiles files = existingCluster();
  if (arguments.has("off")) {
    const auto before = files.slurm();
    files.saveSlurm(std::nullopt);
    reload();
    if (before) SlurmJobs(files, *before).cancelPending();
    return 0;
  }
  SlurmSettings settings{parseInteger(arguments.value("nodes").value_or("1"), "--nodes", 1, kMostNodes),
                         parseDuration(arguments.value("idle").value_or("30"), "--idle"),
                         {arguments.words().begin() + 1, arguments.words().end()},
                         absolutePath(".")};
  for (const std::string& entry : split(ownEnvironment(), '\0')) {
    if (!entry.empty()) settings.variables.push_back(entry);
  }
  for (int index = 1; index <= settings.nodes; ++index) {
    const std::string member = SlurmJobs::memberName(index);
    if (files.settings().listen.empty() && !files.hasMember(member))
      throw Error(fmt::format("with your own NATS server, invite {} first", member));
    files.addMember(member, std::nullopt);
  }
  SlurmJobs(files, settings).submit(SlurmJobs::memberName(1), true);
  files.saveSlurm(settings);
  reload();
  tell(fmt::format(
      "up to {} will be started through Slurm while work waits; 'evenkeel cluster slurm --off' ends that",
      counted(settings.nodes, "agent")));
  return 0;
}

int list(const Arguments& arguments) {
  arguments.expectWords(0, 1);
  const std::vector<std::string> members = existingCluster().members();
  std::map<std::string, bool> online;
  for (const auto& status : Client().ask<message::DeviceList>(message::ListDevices{}).devices)
    online[machineOf(status.device.name)] |= status.online;
  TextTable table({"NAME", "STATE"});
  Json machines = Json::array();
  for (const std::string& name : members) {
    const char* state = !online.contains(name) ? "invited" : online.at(name) ? "online" : "offline";
    table.add({name, state});
    machines.add(Json::object({{"name", name}, {"state", state}}));
  }
  return arguments.has("json") ? printJson(machines) : print(table.text());
}

int cluster(const Arguments& arguments) {
  const std::string action = arguments.action("init invite revoke slurm list", "list");
  if (action == "init") return init(arguments);
  if (action == "invite") return invite(arguments);
  if (action == "revoke") return revoke(arguments);
  return action == "slurm" ? slurm(arguments) : list(arguments);
}

}  // namespace

Subcommand clusterCommand() {
  return {
      "cluster",
      "init --listen HOST:PORT | invite NAME | revoke NAME | list | slurm [--nodes N] [-- SBATCH_OPTION...]",
      "Let other machines take jobs.\n"
      "init makes the keys and has the coordinator run a NATS server. invite prints all that one machine's\n"
      "'evenkeel agent --join' needs. slurm starts such agents as Slurm jobs while work waits.",
      "evenkeel cluster init --listen 0.0.0.0:4270 && evenkeel cluster invite lab2 > lab2.invite",
      {{"listen", "HOST:PORT", "where the server listens", "init"},
       {"advertise", "HOST:PORT", "the address for invitations, if it is another", "init"},
       {"server", "URL", "use your own NATS, with JetStream and TLS; several with commas", "init"},
       {"ca", "FILE", "the authority of its certificate", "init"},
       {"credentials", "FILE", "USER:PASSWORD or a .creds file, for your own NATS", "init invite"},
       {"nodes", "N", "the most agents at once; default 1", "slurm"},
       {"idle", "TIME", "an agent leaves after this long without work; default 30 s", "slurm"},
       {"off", nullptr, "start no more", "slurm"},
       jsonOptionFor("list")},
      cluster};
}

}  // namespace evenkeel
