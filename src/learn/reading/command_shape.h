#pragma once

#include <bitset>
#include <string>
#include <vector>

#include "base/domain/hash.h"
#include "base/domain/job.h"

namespace evenkeel {

/// A command as the learner sees it. A place is where a value stands: after an option, after
/// "key=", at a position, or in a config file or variable.
struct CommandShape {
  enum class Source : std::uint8_t {
    Text,
    /// A launcher or a config file. Some runs were recorded without these, so it counts once it has varied.
    Context,
    /// A variable that nothing mentions. It counts once it has been seen to matter.
    Ambient,
  };
  /// A value taken as a name.
  struct Label {
    Key place = 0;
    Key value = 0;
    bool numeric = false;
    Source source = Source::Text;
  };
  /// A value taken as an amount.
  struct Magnitude {
    enum class Sort : std::uint8_t { AllInputs, SomeInputs, Number, DigitsInWord };

    Key place = 0;
    double logValue = 0;
    float expectedSlope = 0;  ///< Of log time against logValue, before any run.
    Sort sort = Sort::Number;
    Source source = Source::Text;
  };
  /// A bit for each piece of each word. Commands that differ in few bits are alike.
  using Signature = std::bitset<256>;

  Key program = 0;
  Key subcommand = 0;
  Key scriptName = 0;   ///< With the digits that `program` leaves out; zero for what is no script.
  Key location = 0;     ///< Of its scripts; zero if none was found.
  Key version = 0;      ///< Their content.
  bool looked = false;  ///< It has clues, so one that it lacks was really absent.
  Key identity = 0;     ///< Equal for equal commands on files of equal sizes.
  std::vector<Label> labels;
  std::vector<Magnitude> magnitudes;
  Signature signature;
};

CommandShape shapeOf(const Command& command, int width);

/// What a place of a shape stands for, to show to users.
struct CommandPart {
  std::vector<Key> places;
  std::string name;  ///< Such as "--epochs" or "argument 2".
  std::string value;
  std::optional<Bytes> size;
};

struct CommandReading {
  std::string program;  ///< With any subcommand, such as "samtools sort".
  std::vector<CommandPart> parts;
};

/// The parts of its text and its inputs.
CommandReading readingOf(const Command& command);
/// Where a Setting or Variable stands in a shape.
Key placeOf(const Clue& clue);

}  // namespace evenkeel
