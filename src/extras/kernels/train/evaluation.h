#pragma once

#include "extras/kernels/train/selection.h"

namespace evenkeel {

using Progress = std::function<void(const std::string&)>;

struct Evaluation {
  struct Test {
    std::string what;
    Guesses guesses;
    Score score;
  };

  std::string group;
  Selection selection;
  bool usesSelection = false;
  std::vector<Candidate> compared;  ///< Cross-validated, best first.
  Candidate winner;                 ///< Tuned, and blended where that wins.
  std::vector<Test> tests;          ///< The first is on the untouched rows.
};

/// Selects features, compares every family, tunes and blends, all without a tenth of the runs, and then
/// tests on that tenth. With a `group` column, every split holds out whole groups.
Evaluation evaluate(const Dataset& data, const std::string& group, const Progress& progress);

/// The three that evaluations favour.
std::vector<const Family*> quickFamilies();
/// The best blend of these families with their usual settings, judged on few splits. `base` has no parts yet.
Candidate quickChoice(const Dataset& data, const std::string& group,
                      const std::vector<const Family*>& families, const Recipe& base);

}  // namespace evenkeel
