#include "learn/predict/trends.h"

#include <utility>

namespace evenkeel {
namespace {

constexpr std::size_t kMostParts = 1024;

Key nameOfSetup(const CommandShape& shape, Key setup) { return mix(taskOf(shape), setup); }

}  // namespace

void Trends::add(const Observation& run, Key setup) {
  whole_.add(run);
  familiarity_.add(*run.shape);
  if (parts_.size() > kMostParts)
    std::erase_if(parts_, [](const auto& part) { return part.second.runsSeen() < 4; });
  if (parts_.size() > kMostParts * 3 / 4 && !parts_.contains(run.shape->subcommand)) return;
  for (const Key name : {run.shape->subcommand, taskOf(*run.shape), nameOfSetup(*run.shape, setup)})
    parts_[name].add(run);
}

Trend& Trends::within(Trend& wider, Key name) {
  const auto found = parts_.find(name);
  return found == parts_.end() || found->second.runsSeen() == wider.runsSeen() ? wider : found->second;
}

void Trends::opine(const CommandShape& shape, Key setup, std::span<const Key> kinds,
                   const Assumptions& assumptions, const ByRule<double>& weights,
                   std::span<Opinions> opinions) {
  if (whole_.runsSeen() == 0) return;
  Trend& task = within(within(whole_, shape.subcommand), taskOf(shape));
  const Trend* asked = nullptr;
  GrowthCurve::Height height;
  const auto ask = [&](Rule rule, Trend& trend) {
    if (weights[rule] == 0) return;
    if (std::exchange(asked, &trend) != &trend) {
      trend.refresh(assumptions);
      height = trend.heightOf(shape);
      const GrowthCurve::Height surprise = familiarity_.surpriseOf(shape, trend.curve());
      height = {height.value + surprise.value, height.variance + surprise.variance};
    }
    const double shift = rule == Rule::Recent  ? trend.recentShift()
                         : rule == Rule::Alike ? trend.shiftOfAlike(shape)
                                               : 0;
    for (std::size_t k = 0; k < kinds.size(); ++k)
      opinions[k][rule] = trend.believe({height.value + shift, height.variance}, kinds[k], assumptions.prior);
  };
  ask(Rule::OfProgram, whole_);
  for (const Rule rule : {Rule::OfTask, Rule::Recent, Rule::Alike}) ask(rule, task);
  ask(Rule::OfSetup, within(task, nameOfSetup(shape, setup)));
}

}  // namespace evenkeel
