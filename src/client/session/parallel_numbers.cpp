#include "client/session/parallel_numbers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/domain/error.h"
#include "base/domain/limits.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "base/system/processes.h"
#include "client/grammar/parallel_settings.h"

namespace evenkeel {
namespace {

/// What -j0, "as many as possible", comes to under GNU parallel's usual limit on open files.
constexpr int kAsManyAsPossible = 250;

int countOf(const std::string& text, const std::string& option, int cpus) {
  if (text.ends_with('%')) {
    const int percent = parseInteger(text.substr(0, text.size() - 1), option + "'s percentage", 1, 100'000);
    return std::min((cpus * percent + 99) / 100, limits::kSlots);
  }
  const bool relative = text.starts_with('+') || text.starts_with('-');
  const int count = parseInteger(text, option, relative ? -limits::kSlots : 0, limits::kSlots);
  if (relative) return std::max(cpus + count, 1);
  return count == 0 ? kAsManyAsPossible : count;
}

std::string pathOfLogins(const std::string& name) {
  if (name == ".") return "/etc/parallel/sshloginfile";
  if (name == "-" || (name != ".." && fileExists(name))) return name;
  for (const std::string& folder : parallelFolders()) {
    if (std::string path = fmt::format("{}/{}", folder, name == ".." ? "sshloginfile" : name);
        fileExists(path))
      return path;
  }
  throw Error(fmt::format("--sshloginfile: there is no file '{}'", printable(name, 100)));
}

/// Each is read once, as it may be a pipe.
const std::vector<std::string>& loginsIn(const std::string& name) {
  static std::map<std::string, std::vector<std::string>> known;
  if (!known.contains(name)) known.emplace(name, settingLines(pathOfLogins(name)));
  return known.at(name);
}

}  // namespace

std::size_t parseScaled(const std::string& text, const std::string& option) {
  const std::size_t power = text.empty() ? std::string::npos : std::string_view("kmgtp").find(text.back());
  const bool decimal = power != std::string::npos;
  const double number = toNumber(text.substr(0, text.size() - (decimal ? 1 : 0))).value_or(-1);
  if (number < 0) return parseSize(text, option).value;
  return static_cast<std::size_t>(
      std::min(number * std::pow(1000.0, decimal ? static_cast<double>(power) + 1 : 0), 1e18));
}

bool namesFile(const std::string& jobCount) {
  return jobCount.find_first_not_of("+-%0123456789 ") != std::string::npos && fileExists(jobCount);
}

int parseJobCount(const std::string& text, const char* option, int cpus) {
  if (!namesFile(text)) return countOf(text, option, cpus);
  return countOf(join(settingLines(text), " "), fmt::format("{} in {}", option, printable(text, 100)), cpus);
}

std::optional<int> localLogin(const Arguments& arguments) {
  std::vector<std::string> logins;
  std::vector<std::string> files = arguments.values("sshloginfile");
  for (const std::string& login : arguments.list("sshlogin"))
    (isListed(login, ".. -") ? files : logins).push_back(login);
  for (const std::string& file : files) {
    if (loginsIn(file).empty())
      throw Error(fmt::format("--sshloginfile: {} names no host", printable(file, 100)));
    logins.insert(logins.end(), loginsIn(file).begin(), loginsIn(file).end());
  }
  std::optional<int> cpus;
  for (const std::string& login : logins) {
    if (login != ":" && !login.ends_with("/:")) {
      throw Error(
          fmt::format("of GNU parallel's hosts, only ':' is supported, and not '{}'; 'evenkeel cluster "
                      "invite' adds a machine, and --on names it",
                      printable(login, 60)));
    }
    cpus = login == ":"
               ? 0
               : parseInteger(login.substr(0, login.size() - 2), "the number before /:", 1, limits::kSlots);
  }
  return cpus;
}

int cpuCount(const Arguments& arguments) {
  const int stated = localLogin(arguments).value_or(0);
  return stated > 0 ? stated : static_cast<int>(allowedCpus().size());
}

std::optional<int> jobCap(const Arguments& arguments) {
  if (arguments.has("onall")) return 1;
  if (const auto jobs = arguments.value("jobs")) return parseJobCount(*jobs, "-j", cpuCount(arguments));
  return localLogin(arguments).value_or(0) > 0 ? localLogin(arguments) : std::nullopt;
}

}  // namespace evenkeel
