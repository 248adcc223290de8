#pragma once

#include <limits>
#include <string_view>

#include "analysis/report/json.h"

namespace evenkeel {

/// For any error that is not a job's.
inline constexpr int kErrorStatus = 255;

/// A result, to standard output. Returns the exit status of success, for commands that end with it.
int print(std::string_view text);
inline int printJson(const Json& document) { return print(document.text() + '\n'); }
/// To that file, or for "-" to standard output.
int writeResult(const std::string& path, std::string_view text);
/// A message, as a line on standard error.
void tell(std::string_view text);
/// Whether it is a terminal that can redraw a line.
bool canRedraw(int descriptor);

/// Of standard output's terminal, or else from COLUMNS and LINES; unlimited where those are not set.
struct ScreenSize {
  std::size_t columns = std::numeric_limits<std::size_t>::max();
  std::size_t rows = std::numeric_limits<std::size_t>::max();
};
ScreenSize screenSize();

/// Turns Ctrl-C and SIGTERM into a flag, and a closed pipe into an error. A second Ctrl-C is not caught.
void catchInterrupts();
/// The signal that has arrived, or zero.
int interruption();
/// Ends the process by that signal, so that a calling shell sees how it ended.
[[noreturn]] void dieOf(int signal);

}  // namespace evenkeel
