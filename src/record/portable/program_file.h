#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace evenkeel {

/// As `uname -m` names them.
inline constexpr std::array kInstructionSets{"x86_64", "aarch64", "riscv64"};

/// A shell script that starts the right one of the executables which follow it, one for each instruction set.
std::string programFile(const std::string& identity, const std::vector<std::string>& executables);

/// Empty unless the file was made by `evenkeel cc`.
std::optional<std::string> identityOfProgram(const std::string& path);

}  // namespace evenkeel
