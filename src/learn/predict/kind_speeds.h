#pragma once

#include <deque>
#include <span>
#include <vector>

#include "learn/predict/belief.h"

namespace evenkeel {

/// A program's typical log time on each kind that it has run on.
struct KindLevel {
  Key kind = 0;
  double level = 0;
  double variance = 0;
};
using KindLevels = std::vector<KindLevel>;

/// What is expected of the kinds for a program that has not run on them. The best evidence is how other
/// programs have fared on several. Then come probes, the hardware's figures, and the first runs of programs.
class KindSpeeds {
 public:
  void addFirstRun(Key kind, double logSeconds);
  void setProbed(Key kind, double speed) { probed_[kind] = speed; }
  /// `speed` compares only with those on the same `scale`. Returns whether that is news.
  bool setRated(Key kind, Key scale, double speed);

  /// `timed` is false where the runs are not times, but factors around 1.
  [[nodiscard]] Prior priorFrom(std::span<const KindLevels* const> programs, bool timed) const;

 private:
  [[nodiscard]] Prior priorOfFirstRuns() const;

  std::deque<std::pair<Key, double>> firstRuns_;
  std::map<Key, double> probed_;
  std::map<Key, std::map<Key, double>> rated_;  ///< By scale, then kind.
};

}  // namespace evenkeel
