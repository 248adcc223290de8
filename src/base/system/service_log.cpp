#include "base/system/service_log.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <ctime>
#include <filesystem>

#include "base/system/files.h"

namespace evenkeel {

namespace {

/// An agent in the foreground writes wherever its user has said, which is not ours to empty.
bool writesToOwnLog() {
  std::error_code failure;
  return std::filesystem::read_symlink("/proc/self/fd/2", failure).filename() == "evenkeel.log";
}

}  // namespace

void enterService() {
  // Started through /proc/self/exe, the process would be called "exe".
  ::prctl(PR_SET_NAME, "evenkeel");
  for (const int signal : {SIGPIPE, SIGHUP, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
}

void logEvent(std::string_view text) {
  constexpr off_t kLargestLog = 4 << 20;
  struct stat status {};
  if (::fstat(STDERR_FILENO, &status) == 0 && status.st_size > kLargestLog && writesToOwnLog() &&
      ::ftruncate(STDERR_FILENO, 0) != 0)
    return;
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> date{};
  const std::size_t length = std::strftime(date.data(), date.size(), "%F %T", ::localtime_r(&now, &local));
  writeFully(STDERR_FILENO,
             fmt::format("{} [{}] {}\n", std::string_view(date.data(), length), ::getpid(), text));
}

}  // namespace evenkeel
