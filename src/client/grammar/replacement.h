#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace evenkeel {

/// What a job's replacement strings are filled in from.
struct JobValues {
  std::span<const std::string> arguments;
  std::uint32_t sequence = 1;
  std::uint32_t total = 0;  ///< Known only where a replacement string needs it.
};

struct Subject {
  const JobValues& job;
  std::string_view argument;
  int slot = 0;  ///< Zero while it is not known.
};

struct Value {
  std::string text;
  bool quoted = true;  ///< Whether the shell must take it as it is.
  bool skipsJob = false;
};

/// What one replacement string stands for.
struct Replacement {
  struct Needs {
    bool sequence = false;
    bool slot = false;  ///< As a number to work with, and not just to write.
    bool total = false;

    void operator|=(const Needs& other) {
      *this = {sequence || other.sequence, slot || other.slot, total || other.total};
    }
  };
  enum class Scope {
    Argument,  ///< It is filled in for each argument.
    Computed,  ///< The same, and also for a job with none.
    Job,
  };

  std::function<Value(const Subject&)> valueOf;
  Scope scope = Scope::Argument;
  Needs needs;
  int position = 0;  ///< From 1, or from -1 backwards. Zero is every argument.
};

}  // namespace evenkeel
