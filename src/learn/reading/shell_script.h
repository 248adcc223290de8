#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace evenkeel {

/// One command of a script, without quotes, reserved words or the targets of output redirections.
/// A file or here-document that it reads is its last word.
struct SimpleCommand {
  std::vector<std::string> words;
  bool substituted = false;  ///< It stands in $(...) or backquotes.
};

/// Splits a script as a reader would: nothing is expanded, and any text is accepted. Only the first few
/// thousand words are read.
std::vector<SimpleCommand> simpleCommandsOf(std::string_view script);

}  // namespace evenkeel
