#pragma once

#include <functional>

#include "extras/kernels/train/families.h"
#include "learn/trained/time_model.h"

namespace evenkeel {

/// How to make a model.
struct Recipe {
  struct Part {
    const Family* family = nullptr;
    Settings settings;
    double weight = 1;
  };

  [[nodiscard]] std::string name() const;

  std::vector<Part> parts;
  std::vector<std::string> features;
  bool perDevice = false;
};

Recipe recipeOf(const Family& family, std::vector<std::string> features, bool perDevice = false);

TimeModel fitModel(const Dataset& data, const Rows& rows, const Recipe& recipe);

/// Log seconds, at each run's position in the dataset. Not a number for runs that were never held out.
using Guesses = std::vector<double>;

/// Fits the recipe to each split's training rows, and predicts its held-out ones.
Guesses guessHeldOut(const Dataset& data, std::span<const Split> splits, const Recipe& recipe);

/// All but the last are of log time.
struct Score {
  double meanError = 0;
  double rootMeanSquare = 0;
  double explained = 0;
  double medianRelativeError = 0;
};
Score scoreOf(const Dataset& data, const Guesses& guesses);

struct Candidate {
  Recipe recipe;
  Guesses guesses;
  Score score;
};
Candidate tryRecipe(const Dataset& data, std::span<const Split> splits, Recipe recipe);

/// The weighted mean of single families that does best, or the best one alone if no mean beats it.
Candidate bestBlend(const Dataset& data, const std::vector<Candidate>& singles);

/// Runs `work` for 0 to count - 1, on as many threads as there are cores.
void inParallel(std::size_t count, const std::function<void(std::size_t)>& work);

}  // namespace evenkeel
