#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace evenkeel {

/// Quotes `text` as GNU parallel does, so that a Bourne shell reads it as one literal word.
std::string shellQuoted(std::string_view text);

/// The command that some typed words stand for. The first is shell code. Each other stays one word, unless it
/// is an operator of the shell or `isPlain` passes it. Throws an Error where that is ambiguous.
std::string commandOfWords(std::vector<std::string> words,
                           const std::function<bool(const std::string&)>& isPlain = {});

/// The first `limit` words of a command with their quotes removed, as a reader would see them.
/// Nothing is expanded; operators and the targets of output redirections are left out.
std::vector<std::string> commandWords(std::string_view command, std::size_t limit = 64);

/// The words of a list, between blanks and with the shell's quoting. Throws an Error if a quote is not
/// closed.
std::vector<std::string> listWords(std::string_view list);

/// The program of a command that is only that program, with its variables, arguments and redirections.
std::optional<std::string> soleProgram(std::string_view command);

/// What follows the "=" of "key=value" or "--key=value", or else the whole word.
std::string_view valueOfWord(std::string_view word);

}  // namespace evenkeel
