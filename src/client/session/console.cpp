#include "client/session/console.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>

#include "base/domain/quantities.h"
#include "base/system/files.h"
#include "base/system/home.h"

namespace evenkeel {
namespace {

volatile std::sig_atomic_t caughtSignal = 0;

}  // namespace

int print(std::string_view text) {
  if (writeFully(STDOUT_FILENO, text) != text.size()) throwSystemError("cannot write to standard output");
  return 0;
}

int writeResult(const std::string& path, std::string_view text) {
  if (path == "-") return print(text);
  writeFile(path, text);
  return 0;
}

void tell(std::string_view text) { writeFully(STDERR_FILENO, fmt::format("evenkeel: {}\n", text)); }

bool canRedraw(int descriptor) { return ::isatty(descriptor) == 1 && environmentValue("TERM") != "dumb"; }

ScreenSize screenSize() {
  winsize terminal{};
  ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
  const auto measure = [](unsigned own, const char* variable, std::size_t& size) {
    const double given = own > 0 ? own : toNumber(environmentValue(variable)).value_or(0);
    if (given >= 10 && given < 1e6) size = static_cast<std::size_t>(given);
  };
  ScreenSize size;
  measure(terminal.ws_col, "COLUMNS", size.columns);
  measure(terminal.ws_row, "LINES", size.rows);
  return size;
}

void catchInterrupts() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { caughtSignal = signal; };
  // Without SA_RESTART, so that a write to a reader that never reads is broken off too.
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  ::sigaction(SIGINT, &action, nullptr);
  // timeout(1) sends its signal twice, to the process and to its group.
  action.sa_flags = 0;
  ::sigaction(SIGTERM, &action, nullptr);
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
}

int interruption() { return caughtSignal; }

void dieOf(int signal) {
  static_cast<void>(std::signal(signal, SIG_DFL));
  static_cast<void>(std::raise(signal));
  ::_exit(128 + signal);
}

}  // namespace evenkeel
