#include "extras/kernels/train/recipe.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "base/domain/text.h"
#include "base/system/processes.h"
#include "extras/kernels/train/encoding.h"

namespace evenkeel {

void inParallel(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> workers;
  while (workers.size() < std::min(count, allowedCpus().size())) {
    workers.push_back(std::async(std::launch::async, [&] {
      for (std::size_t item = 0; (item = next++) < count;) work(item);
    }));
  }
  for (auto& worker : workers) worker.get();
}

std::string Recipe::name() const {
  std::vector<std::string> names;
  names.reserve(parts.size());
  for (const Part& part : parts)
    names.push_back(parts.size() == 1 ? part.family->name
                                      : fmt::format("{:.0f}% {}", 100 * part.weight, part.family->name));
  return join(names, " + ");
}

Recipe recipeOf(const Family& family, std::vector<std::string> features, bool perDevice) {
  return {{{&family, family.usual}}, std::move(features), perDevice};
}

TimeModel fitModel(const Dataset& data, const Rows& rows, const Recipe& recipe) {
  TimeModel model{.encoder = fitEncoder(data, rows, recipe.features),
                  .description = fmt::format("{}, {}, from {}", recipe.name(),
                                             recipe.perDevice ? "per device" : "for all devices",
                                             counted(rows.size(), "run"))};
  std::vector<Rows> shares(recipe.perDevice ? model.encoder.devices.size() : 1);
  for (const std::size_t row : rows)
    shares[recipe.perDevice ? model.encoder.findDevice(data.runs[row].device).value_or(0) : 0].push_back(row);
  for (const Rows& share : shares) {
    const Sample sample(data, share, model.encoder);
    Blend& blend = model.blends.emplace_back(Blend{std::vector<Regressor>(recipe.parts.size())});
    for (const Recipe::Part& part : recipe.parts) blend.weights.push_back(part.weight);
    inParallel(recipe.parts.size(), [&](std::size_t i) {
      blend.members[i] = recipe.parts[i].family->fit(sample, recipe.parts[i].settings);
    });
  }
  return model;
}

Guesses guessHeldOut(const Dataset& data, std::span<const Split> splits, const Recipe& recipe) {
  Guesses guesses(data.runs.size(), std::nan(""));
  inParallel(splits.size(), [&](std::size_t fold) {
    const TimeModel model = fitModel(data, splits[fold].training, recipe);
    for (const std::size_t row : splits[fold].heldOut)
      guesses[row] = std::log(model.predict(data.runs[row].features, data.runs[row].device).count());
  });
  return guesses;
}

Score scoreOf(const Dataset& data, const Guesses& guesses) {
  std::vector<double> relative;
  double errors = 0;
  double squares = 0;
  double sum = 0;
  double sumOfSquares = 0;
  for (std::size_t row = 0; row < guesses.size(); ++row) {
    if (std::isnan(guesses[row])) continue;
    const double actual = data.runs[row].logSeconds;
    relative.push_back(std::abs(std::expm1(guesses[row] - actual)));
    errors += std::abs(guesses[row] - actual);
    squares += std::pow(guesses[row] - actual, 2);
    sum += actual;
    sumOfSquares += actual * actual;
  }
  std::sort(relative.begin(), relative.end());
  const auto count = static_cast<double>(relative.size());
  const double variation = sumOfSquares - sum * sum / count;
  return {errors / count, std::sqrt(squares / count), variation > 1e-9 ? 1 - squares / variation : 0,
          relative.at(relative.size() / 2)};
}

Candidate tryRecipe(const Dataset& data, std::span<const Split> splits, Recipe recipe) {
  Guesses guesses = guessHeldOut(data, splits, recipe);
  const Score score = scoreOf(data, guesses);
  return {std::move(recipe), std::move(guesses), score};
}

/// Caruana et al.'s ensemble selection: each round adds, once more, the family that helps most.
Candidate bestBlend(const Dataset& data, const std::vector<Candidate>& singles) {
  constexpr int kRounds = 10;
  Candidate best{.score = {.meanError = kForever.count()}};
  std::vector<int> picks(singles.size());
  Guesses mean(data.runs.size());
  for (int round = 1; round <= kRounds; ++round) {
    Candidate next{.score = {.meanError = kForever.count()}};
    std::size_t chosen = 0;
    for (std::size_t i = 0; i < singles.size(); ++i) {
      Guesses trial = mean;
      for (std::size_t row = 0; row < trial.size(); ++row)
        trial[row] = (mean[row] * (round - 1) + singles[i].guesses[row]) / round;
      const Score score = scoreOf(data, trial);
      if (score.meanError >= next.score.meanError) continue;
      next = {singles[i].recipe, std::move(trial), score};
      chosen = i;
    }
    ++picks[chosen];
    mean = next.guesses;
    next.recipe.parts.clear();
    for (std::size_t i = 0; i < singles.size(); ++i) {
      const Recipe::Part& part = singles[i].recipe.parts[0];
      if (picks[i] > 0)
        next.recipe.parts.push_back({part.family, part.settings, static_cast<double>(picks[i]) / round});
    }
    if (next.score.meanError < best.score.meanError - 1e-9) best = std::move(next);
  }
  return best;
}

}  // namespace evenkeel
