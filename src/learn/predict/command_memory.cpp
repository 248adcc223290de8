#include "learn/predict/command_memory.h"

#include <algorithm>
#include <cmath>

namespace evenkeel {
namespace {

constexpr double kRunsRemembered = 32;
constexpr double kRunsToJudge = 4;
// Of what is peculiar to a command, the share that holds on every kind.
constexpr double kCarriesOver = 0.8;
// Repeats that differ by this much have two modes or the like, and their mean is no time that a run takes.
constexpr double kWildVariance = 0.6;

}  // namespace

CommandMemory::Recollection& CommandMemory::entry(Key command, const Observation& run) {
  std::vector<Recollection>& all = commands_[command];
  const auto found = std::find_if(all.begin(), all.end(), [&](const auto& r) { return r.kind == run.kind; });
  if (found == all.end()) return all.emplace_back(Recollection{run.kind, run.shape->version});
  if (found->version == run.shape->version) return *found;
  if (found->count > 0 && !run.lowerBound) {
    Shift& shift = shifts_[mix(found->version, run.shape->version)];
    shift.logFactor += (run.logSeconds - found->logSeconds - shift.logFactor) / ++shift.count;
  }
  return *found = {run.kind, run.shape->version};
}

void CommandMemory::remember(Key command, const Observation& run, const Regression& regression) {
  Recollection& known = entry(command, run);
  known.logSeconds +=
      regression.driftSince(std::exchange(known.changesKnown, regression.changeCount()), run.kind);
  const double miss = run.logSeconds - known.logSeconds;
  // One freak run must not undo many.
  const double most = known.count < kRunsToJudge ? std::abs(miss) : 4 * std::sqrt(repeatVariance_);
  if (known.count > 0) {
    repeats_ = std::min(repeats_ + 1, 100.0);
    repeatVariance_ += (miss * miss * known.count / (known.count + 1) - repeatVariance_) / (repeats_ + 1);
  }
  known.count = std::min(known.count + 1, kRunsRemembered);
  known.logSeconds += std::clamp(miss, -most, most) / known.count;
  known.atLeast.reset();
}

void CommandMemory::rememberBound(Key command, const Observation& run) {
  Recollection& known = entry(command, run);
  known.atLeast = std::max(known.atLeast.value_or(run.logSeconds), run.logSeconds);
}

std::vector<CommandMemory::Recollection> CommandMemory::recall(Key command, Key version) const {
  const auto found = commands_.find(command);
  if (found == commands_.end()) return {};
  std::vector<Recollection> recollections;
  for (Recollection known : found->second) {
    if (known.version != version) {
      const auto shift = shifts_.find(mix(known.version, version));
      if (shift == shifts_.end()) continue;
      known = {known.kind, version, std::min(known.count, 1.0), known.logSeconds + shift->second.logFactor,
               known.changesKnown};
    }
    if (repeatVariance_ > kWildVariance) known.count = 0;
    if (known.count > 0 || known.atLeast) recollections.push_back(known);
  }
  return recollections;
}

Belief CommandMemory::correct(Belief belief, Key kind, std::span<const Recollection> recollections,
                              std::span<const double> misses) const {
  const double repeat = std::clamp(repeatVariance_, belief.noise * 1e-3, belief.noise * 0.999);
  const double shared = kCarriesOver * (belief.noise - repeat);
  const double own = (1 - kCarriesOver) * (belief.noise - repeat);
  double precision = 1 / shared;
  double weighted = 0;
  double ownShare = 0;
  double ownMiss = 0;
  std::optional<double> atLeast;
  for (std::size_t i = 0; i < recollections.size(); ++i) {
    const Recollection& known = recollections[i];
    if (known.kind == kind) atLeast = known.atLeast;
    if (known.count == 0) continue;
    const double scatter = own + repeat / known.count;
    precision += 1 / scatter;
    weighted += misses[i] / scatter;
    if (known.kind != kind) continue;
    ownShare = (own + belief.doubtVariance) / (scatter + belief.doubtVariance);
    ownMiss = misses[i];
  }
  belief.mean += (1 - ownShare) * weighted / precision + ownShare * ownMiss;
  belief.doubtVariance *= 1 - ownShare;
  belief.noise = repeat + (1 - ownShare) * ((1 - ownShare) / precision + own);
  if (atLeast) belief.mean = std::max(belief.mean, *atLeast + 0.1);
  return belief;
}

}  // namespace evenkeel
