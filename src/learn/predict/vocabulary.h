#pragma once

#include <array>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "learn/reading/command_shape.h"

namespace evenkeel {

/// The sorts of term that add up to a run's log time. Each has its own prior scale.
enum class Effect {
  Level,
  Kind,
  Word,
  Number,  ///< A number taken as a name, beyond its slope.
  WordOnKind,
  NumberOnKind,
  Slope,
  SlopeOnKind,
  SlopeOfWord,
  Bend,
  Version,  ///< Of a script.
  Setup,    ///< All of a command's settings together.
  SetupOnKind,
  Noise,
};
inline constexpr std::size_t kEffectCount = static_cast<std::size_t>(Effect::Noise) + 1;

/// The standard deviation of each sort of term, in log time.
struct Scales {
  std::array<double, kEffectCount> deviations{3.0,  0.7, 0.9, 0.25, 0.3, 0.12, 0.6,
                                              0.04, 0.1, 0.1, 1.2,  0.3, 0.15, 0.12};

  [[nodiscard]] double variance(Effect effect) const {
    const double deviation = deviations[static_cast<std::size_t>(effect)];
    return deviation * deviation;
  }
};

/// A command as terms of the regression.
struct Terms {
  struct Term {
    Key name = 0;
    Effect effect = Effect::Level;
    double value = 1;
  };

  std::vector<Term> common;
  std::vector<Term> perKind;  ///< Each has a separate weight for every kind.
  double expected = 0;        ///< What the expected slopes add.
  Key setup = 0;
  Key identity = 0;       ///< The shape's, with its script's place and the context that counts.
  Key neighbourhood = 0;  ///< Equal for commands with equal settings and like magnitudes.
};

/// How one program uses each place of its command line, judged from a sample of its commands.
class Vocabulary {
 public:
  Vocabulary() = default;
  explicit Vocabulary(std::span<const CommandShape* const> sample);

  [[nodiscard]] Terms termsOf(const CommandShape& shape) const;
  /// One way in which a place that varies is read: as a setting, or as a magnitude.
  struct Reading {
    Key place = 0;
    bool magnitude = false;
  };
  [[nodiscard]] const std::vector<Reading>& readings() const { return readings_; }
  /// Stops or starts using a reading; a seed, say, varies but means nothing.
  void toggle(Reading reading);
  /// Whether the shape has context that is ignored only because the sample did not show it to vary.
  [[nodiscard]] bool overlooks(const CommandShape& shape) const;

 private:
  struct Place {
    bool setting = false;
    bool fewValues = false;
    std::optional<Key> onlyValue;
    std::optional<Key> echoOf;  ///< A place whose value has always changed when this one's has.
  };

  struct Range {
    double centre = 0;
    double most = 0;
    double count = 0;
    bool varies = false;
    bool used = true;
  };

  void readMagnitudes(std::span<const CommandShape* const> commands);
  void readLabels(std::span<const CommandShape* const> commands);
  void addMagnitudes(const CommandShape& shape, Terms& terms, std::vector<Terms::Term>& slopes) const;

  std::unordered_map<Key, Place> places_;
  std::unordered_map<Key, Range> magnitudes_;
  std::vector<Reading> readings_;
};

}  // namespace evenkeel
