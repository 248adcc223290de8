#include "extras/kernels/train/evaluation.h"

#include <fmt/core.h>

#include <algorithm>

namespace evenkeel {
namespace {

constexpr std::size_t kFolds = 5;
constexpr std::size_t kTuned = 3;

bool better(const Candidate& a, const Candidate& b) { return a.score.meanError < b.score.meanError; }

Candidate tuned(const Dataset& data, std::span<const Split> folds, Candidate best) {
  Recipe recipe = best.recipe;
  for (const Settings& settings : recipe.parts[0].family->alternatives) {
    recipe.parts[0].settings = settings;
    best = std::min(best, tryRecipe(data, folds, recipe), better);
  }
  return best;
}

}  // namespace

Evaluation evaluate(const Dataset& data, const std::string& group, const Progress& progress) {
  Evaluation result{.group = group};
  const Split last = foldsOf(data, data.all(), 10, group)[0];
  const std::vector<Split> folds = foldsOf(data, last.training, kFolds, group);

  progress("selecting features");
  result.selection = selectFeatures(data, last.training, group);
  const Family& judge = familyNamed("extra-trees");
  result.usesSelection = !better(tryRecipe(data, folds, recipeOf(judge, allFeatures(data))),
                                 tryRecipe(data, folds, recipeOf(judge, result.selection.kept())));
  const std::vector<std::string> features =
      result.usesSelection ? result.selection.kept() : allFeatures(data);

  for (const Family& family : allFamilies()) {
    progress(fmt::format("cross-validating {} ({} of {})", family.name, result.compared.size() / 2 + 1,
                         allFamilies().size()));
    for (const bool perDevice : {false, true})
      result.compared.push_back(tryRecipe(data, folds, recipeOf(family, features, perDevice)));
  }
  std::stable_sort(result.compared.begin(), result.compared.end(), better);

  std::vector<Candidate> finalists;
  for (const Candidate& candidate : result.compared) {
    if (finalists.size() == kTuned || candidate.recipe.perDevice != result.compared[0].recipe.perDevice)
      continue;
    progress("tuning " + candidate.recipe.name());
    finalists.push_back(tuned(data, folds, candidate));
  }
  result.winner = bestBlend(data, finalists);

  const auto test = [&](const std::string& what, std::span<const Split> splits) {
    progress("testing on " + what);
    const Candidate tried = tryRecipe(data, splits, result.winner.recipe);
    result.tests.push_back({what, tried.guesses, tried.score});
  };
  test(group.empty() ? "the untouched runs" : "the untouched values of " + group, {&last, 1});
  // A random split has each program on both sides, and so says nothing about a new one.
  const std::string other = group.empty() ? data.programColumn() : "";
  if (!group.empty()) test("unseen runs, cross-validated", foldsOf(data, data.all(), kFolds, ""));
  if (!other.empty())
    test("unseen values of " + other + ", cross-validated", foldsOf(data, data.all(), kFolds, other));
  return result;
}

std::vector<const Family*> quickFamilies() {
  return {&familyNamed("gaussian-process"), &familyNamed("boosting-depth-wise"), &familyNamed("extra-trees")};
}

Candidate quickChoice(const Dataset& data, const std::string& group,
                      const std::vector<const Family*>& families, const Recipe& base) {
  constexpr std::size_t kFewRuns = 600;
  std::vector<Split> folds = foldsOf(data, data.all(), 4, group);
  if (data.runs.size() > kFewRuns) folds.resize(1);

  std::vector<Candidate> singles(families.size());
  inParallel(families.size(), [&](std::size_t i) {
    singles[i] = tryRecipe(data, folds, recipeOf(*families[i], base.features, base.perDevice));
  });
  return bestBlend(data, singles);
}

}  // namespace evenkeel
