#include "base/system/service_log.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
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

bool logIsFull() {
  constexpr off_t kLargestLog = 4 << 20;
  struct stat status {};
  return ::fstat(STDERR_FILENO, &status) == 0 && status.st_size > kLargestLog;
}

/// By copying, since all the services have it open.
void rotateLog() {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path path = fs::read_symlink("/proc/self/fd/2", ignored);
  // An agent in the foreground writes wherever its user has said, which is not ours to rotate.
  if (path.filename() != "evenkeel.log") return;
  const Descriptor lock = tryOpen(path, O_RDONLY);
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 || !logIsFull()) return;
  fs::copy_file(path, path.native() + ".1", fs::copy_options::overwrite_existing, ignored);
  fs::resize_file(path, 0, ignored);
}

}  // namespace

void enterService() {
  // Started through /proc/self/exe, the process would be called "exe".
  ::prctl(PR_SET_NAME, "evenkeel");
  for (const int signal : {SIGPIPE, SIGHUP, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
}

void logEvent(std::string_view text) {
  if (logIsFull()) rotateLog();
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> date{};
  const std::size_t length = std::strftime(date.data(), date.size(), "%F %T", ::localtime_r(&now, &local));
  writeFully(STDERR_FILENO,
             fmt::format("{} [{}] {}\n", std::string_view(date.data(), length), ::getpid(), text));
}

}  // namespace evenkeel
