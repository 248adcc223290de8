#pragma once

#include <array>

#include "learn/predict/belief.h"

namespace evenkeel {

/// The ways in which a program's time is predicted. All but the first read a Trend.
enum class Rule {
  Regression,
  OfProgram,  ///< The trend of all its runs.
  OfTask,     ///< That of the runs with this subcommand, from this project.
  Recent,     ///< The same, at the level of its latest runs.
  Alike,      ///< The same, at the level of its most similar commands.
  OfSetup,    ///< The trend of the runs with these very settings.
};
inline constexpr std::size_t kRuleCount = static_cast<std::size_t>(Rule::OfSetup) + 1;

template <class T>
struct ByRule : std::array<T, kRuleCount> {
  using std::array<T, kRuleCount>::operator[];
  T& operator[](Rule rule) { return (*this)[static_cast<std::size_t>(rule)]; }
  const T& operator[](Rule rule) const { return (*this)[static_cast<std::size_t>(rule)]; }
};

/// What each rule believes of one command on one kind. A rule that has no opinion is empty.
using Opinions = ByRule<std::optional<Belief>>;

}  // namespace evenkeel
