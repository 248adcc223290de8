#include "base/system/home.h"

#include <fmt/core.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/domain/error.h"
#include "base/domain/hash.h"
#include "base/system/files.h"

namespace evenkeel {
namespace {

std::string xdgFolder(const char* variable, const char* fallback) {
  const std::string chosen = environmentValue(variable);
  if (chosen.starts_with('/')) return chosen + "/evenkeel";
  std::string home = environmentValue("HOME");
  const passwd* user = home.empty() ? ::getpwuid(::getuid()) : nullptr;
  if (user != nullptr) home = user->pw_dir;
  if (home.empty()) throw Error("cannot find your home folder; set HOME or EVENKEEL_HOME");
  return fmt::format("{}/{}/evenkeel", absolutePath(home), fallback);
}

}  // namespace

std::string ownEnvironment() {
  std::string entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.append(*entry) += '\0';
  return entries;
}

std::string environmentValue(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Home Home::fromEnvironment() {
  const std::string chosen = environmentValue("EVENKEEL_HOME");
  if (chosen.empty())
    return {xdgFolder("XDG_CONFIG_HOME", ".config"), xdgFolder("XDG_STATE_HOME", ".local/state")};
  return {absolutePath(chosen), absolutePath(chosen)};
}

Home Home::ofAgent() {
  Home home = fromEnvironment();
  if (const std::string name = environmentValue("EVENKEEL_AGENT"); !name.empty())
    home.state = fmt::format("{}/{}", home.agents(), name);
  return home;
}

std::string Home::outputFolder(BatchId batch) const {
  return fmt::format("{}/output/{}", state, batch.value);
}

std::string Home::output(JobId job, AttemptId attempt, Stream stream) const {
  return fmt::format("{}/{}-{}.{}", outputFolder(job.batch), job.number, attempt.value,
                     stream == Stream::Out     ? "out"
                     : stream == Stream::Err   ? "err"
                     : stream == Stream::Trace ? "opencl"
                                               : "checkpoint");
}

std::string Home::devicesStamp() const {
  struct stat status {};
  if (::stat(devicesFile().c_str(), &status) != 0) return "";
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

std::string Home::marker(AttemptId attempt) const {
  // The folder's identity, unlike its path, is the same however EVENKEEL_HOME was spelt.
  struct stat status {};
  ::stat(state.c_str(), &status);
  return fmt::format("EVENKEEL_ATTEMPT={:x}.{}", mix(status.st_dev, status.st_ino), attempt.value);
}

std::uint64_t Home::mark(AttemptId attempt) const {
  constexpr std::uint64_t kLeast = std::uint64_t{1} << 62;
  return kLeast + keyOf(marker(attempt)) % kLeast;
}

}  // namespace evenkeel
