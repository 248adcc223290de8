#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/domain/ids.h"

namespace evenkeel {

/// How Evenkeel stands to an option. All but the first are GNU parallel's, and can be spelt as there.
enum class Standing {
  Own,
  Supported,
  Inert,     ///< It changes nothing here.
  Cosmetic,  ///< Refused, but without it the same jobs run, so as a default it only gets a warning.
  Refused,
};

struct Option {
  const char* names;  ///< Separated by spaces; the first is the one to look it up by.
  const char* value;  ///< How help calls its value: null for a flag, and in brackets if it can be left out.
  const char* help;   ///< For one that is refused, what to do instead.
  const char* actions = nullptr;  ///< The subcommand's actions that take it, if not all do.
  Standing standing = Standing::Own;

  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool refused() const {
    return standing == Standing::Cosmetic || standing == Standing::Refused;
  }
};

class Arguments;

struct Subcommand {
  using Run = int (*)(const Arguments&);

  const char* name;
  const char* usage;
  const char* summary;
  const char* example;
  std::vector<Option> options;
  Run run;
  /// Options end at the first other word, which starts the user's own command.
  bool takesCommand = false;
};

constexpr Option jsonOptionFor(const char* actions) { return {"json", nullptr, "print JSON", actions}; }
inline constexpr Option kJsonOption = jsonOptionFor(nullptr);

/// A subcommand's words, read as getopt reads them: -j4, -kj 4, --jobs=4 and --jobs 4.
class Arguments {
 public:
  Arguments(const Subcommand& subcommand, const std::vector<std::string>& words);
  /// Puts the words of a file or variable before all the others. Returns a warning for each option that is
  /// left out.
  std::vector<std::string> addDefaults(const std::string& origin, const std::vector<std::string>& words);

  [[nodiscard]] bool has(const std::string& name) const { return value(name).has_value(); }
  /// Whether it is on the command line itself.
  [[nodiscard]] bool typed(const std::string& name) const;
  /// Of some names between spaces, the one that was given last; empty if none was.
  [[nodiscard]] std::string lastOf(std::string_view names) const;
  /// The last one given.
  [[nodiscard]] std::optional<std::string> value(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> values(const std::string& name) const;
  /// All those given, split at commas.
  [[nodiscard]] std::vector<std::string> list(const std::string& name) const;

  [[nodiscard]] const std::vector<std::string>& words() const { return words_; }
  [[nodiscard]] const std::vector<std::string>& asTyped() const { return typed_; }
  /// Throws an Error with the usage unless there are that many words.
  void expectWords(std::size_t least, std::size_t most) const;
  /// The first word, or else `usual`. Throws an Error unless it is one of `known` and takes the options
  /// given.
  [[nodiscard]] std::string action(std::string_view known, const char* usual = nullptr) const;

 private:
  using Cursor = std::vector<std::string>::const_iterator;
  struct Given {
    std::string name;
    std::string value;
    bool typed = true;
  };

  explicit Arguments(const Subcommand& subcommand) : subcommand_(subcommand) {}
  void read(const std::vector<std::string>& words);
  [[nodiscard]] const Option& optionNamed(const std::string& name, const std::string& typed) const;
  void store(const Option& option, const std::string& typed, std::optional<std::string> attached,
             Cursor& next, Cursor end);
  void readOption(const std::string& word, Cursor& next, Cursor end);

  const Subcommand& subcommand_;
  std::vector<std::string> typed_;
  std::vector<Given> given_;
  std::optional<std::vector<std::string>> leftOut_;  ///< While defaults are read.
  std::vector<std::string> words_;
};

/// As "-j, --jobs N".
std::string formOf(const Option& option);
/// As "--jobs" and "-j".
std::vector<std::string> spellingsOf(const Option& option);
std::string helpOf(const Option& option);
std::string helpText(const Subcommand& subcommand);

/// "3" or "3.7". The job number is 0 for a whole batch.
JobId parseTarget(const std::string& text);
BatchId parseBatch(const std::string& text);
/// Whether the text can be a batch's name: no number, job, option or list can.
bool isBatchName(std::string_view text);

}  // namespace evenkeel
