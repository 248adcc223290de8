#include "learn/predict/delay_models.h"

#include <cmath>

namespace evenkeel {
namespace {

constexpr std::size_t kLeastIdle = 5;
constexpr std::size_t kLeastLoaded = 20;
constexpr int kStepsPerExample = 400;
constexpr double kFirstRate = 0.06;
constexpr double kErrorMemory = 16;

}  // namespace

Situation situationOf(const LoadHistory& load, int own, CpuShares shares) {
  const Load& latest = load.latest;
  const double delay = sharingDelay(load.rivalsNow, own, latest.cores);
  return {{std::log(delay), std::log(sharingDelay(load.queueOver60, own, latest.cores)), 4 * latest.stalled,
           latest.systemShare, std::log1p(latest.contextSwitches) / 10, std::log1p(latest.interrupts) / 10,
           latest.freeShare, 2 * shares.user, 2 * shares.system, 2 * latest.machineUse},
          // Only the part of a job that wants the processor waits for it.
          1 + std::min(shares.user + shares.system, 1.0) * (delay - 1)};
}

bool DelayModels::Model::trained() const {
  return idle.size() >= kLeastIdle && loaded.size() >= kLeastLoaded;
}

void DelayModels::learn(const DelayExample& example) {
  Model& model = models_[example.kind];
  if (underLoad(example)) {
    const auto judge = [&](double& error, double predicted) {
      error += (std::abs(std::log(predicted / example.delay)) - error) / kErrorMemory;
    };
    judge(model.yalbError, example.situation.yalbDelay);
    judge(model.neuroError, model.net.delay(example.situation.inputs));
  }
  std::deque<DelayExample>& kept = underLoad(example) ? model.loaded : model.idle;
  kept.push_back(example);
  if (kept.size() > kExamplesKept) kept.pop_front();
  for (int step = 0; step < kStepsPerExample && underLoad(example); ++step) {
    const std::deque<DelayExample>& source = step % 4 == 0 && !model.idle.empty() ? model.idle : model.loaded;
    const DelayExample& sample = source[model.random.below(source.size())];
    // The steps shrink to nothing, so that the last few samples do not decide where the net rests.
    model.net.train(sample.situation.inputs, sample.delay,
                    kFirstRate * (kStepsPerExample - step) / kStepsPerExample);
  }
}

std::optional<double> DelayModels::neuro(std::string_view kind, const Situation& situation) const {
  const auto found = models_.find(kind);
  if (found == models_.end() || !found->second.trained()) return std::nullopt;
  return found->second.net.delay(situation.inputs);
}

bool DelayModels::neuroLeads(std::string_view kind) const {
  const auto found = models_.find(kind);
  return found != models_.end() && found->second.trained() &&
         found->second.neuroError < found->second.yalbError;
}

double DelayModels::best(std::string_view kind, const Situation& situation) const {
  // An idle device's delay is 1 by definition.
  return situation.inputs[0] > 0 && neuroLeads(kind) ? neuro(kind, situation).value_or(1)
                                                     : situation.yalbDelay;
}

}  // namespace evenkeel
