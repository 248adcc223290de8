#pragma once

#include <string_view>

#include "analysis/report/json.h"

namespace evenkeel {

/// A result, to standard output. Returns the exit status of success, for commands that end with it.
int print(std::string_view text);
inline int printJson(const Json& document) { return print(document.text() + '\n'); }
/// To that file, or for "-" to standard output.
int writeResult(const std::string& path, std::string_view text);
/// A message, as a line on standard error.
void tell(std::string_view text);
/// Whether it is a terminal that can redraw a line.
bool canRedraw(int descriptor);

/// Turns Ctrl-C and SIGTERM into a flag, and a closed pipe into an error. A second Ctrl-C is not caught.
void catchInterrupts();
/// The signal that has arrived, or zero.
int interruption();
/// Ends the process by that signal, so that a calling shell sees how it ended.
[[noreturn]] void dieOf(int signal);

}  // namespace evenkeel
