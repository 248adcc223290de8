#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace evenkeel {

/// One program that a command runs, found behind its launchers.
struct Invocation {
  enum class Role {
    Housekeeping,  ///< Such as cd, mkdir and export.
    Helper,        ///< Such as grep and tee, which are the work only where nothing else is.
    Work,
  };

  std::vector<std::string> words;
  std::size_t program = 0;  ///< The words before it are variables, and launchers with their options.
  std::string folder;       ///< Where the `cd`s before it lead: empty, or ending in a slash.
  Role role = Role::Work;
  bool inlineCode = false;  ///< The program is an interpreter, and its first argument is the code.
  bool builtIn = false;     ///< It is the work only for want of a better program.
  bool module = false;      ///< The program is a Python module.

  [[nodiscard]] std::string_view name() const {
    return program < words.size() ? words[program] : std::string_view();
  }
  /// Whether what it does is written in a file of its own, which may be edited.
  [[nodiscard]] bool runsFile() const { return role == Role::Work && !builtIn && !inlineCode; }
  [[nodiscard]] std::span<const std::string> arguments() const {
    return std::span(words).subspan(std::min(program + 1, words.size()));
  }
};

/// In the order of the text, with those inside `bash -c` and the like. Unless the command is empty, at
/// least one has the role Work.
std::vector<Invocation> invocationsOf(std::string_view command);

/// The path of a word of that invocation, as InputFile::path has it.
std::string pathOf(const Invocation& invocation, std::string_view word);

bool isOption(std::string_view word);
/// Whether the word is NAME=VALUE.
bool isAssignment(std::string_view word);
/// By its ending alone.
bool looksLikeScript(std::string_view word);
/// From the last dot of a path's last part; empty if there is none.
std::string_view endingOf(std::string_view path);

}  // namespace evenkeel
