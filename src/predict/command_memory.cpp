#include "predict/command_memory.h"

#include <algorithm>
#include <cmath>

namespace evenkeel {
namespace {

constexpr double kRunsRemembered = 32;
// Of what is peculiar to a command, the share that holds on every kind.
constexpr double kCarriesOver = 0.8;

}  // namespace

CommandMemory::Recollection& CommandMemory::entry(Key command, Key kind) {
  std::vector<Recollection>& known = commands_[command];
  const auto found = std::find_if(known.begin(), known.end(), [&](const auto& r) { return r.kind == kind; });
  return found != known.end() ? *found : known.emplace_back(Recollection{.kind = kind});
}

void CommandMemory::remember(Key command, Key kind, double logSeconds, const Regression& regression) {
  Recollection& known = entry(command, kind);
  known.logSeconds +=
      regression.driftSince(std::exchange(known.changesKnown, regression.changeCount()), kind);
  const double miss = logSeconds - known.logSeconds;
  if (known.count > 0) {
    repeats_ = std::min(repeats_ + 1, 100.0);
    repeatVariance_ += (miss * miss * known.count / (known.count + 1) - repeatVariance_) / (repeats_ + 1);
  }
  known.count = std::min(known.count + 1, kRunsRemembered);
  known.logSeconds += miss / known.count;
  known.atLeast.reset();
}

void CommandMemory::rememberBound(Key command, Key kind, double logSeconds) {
  Recollection& known = entry(command, kind);
  known.atLeast = std::max(known.atLeast.value_or(logSeconds), logSeconds);
}

std::span<const CommandMemory::Recollection> CommandMemory::recall(Key command) const {
  const auto found = commands_.find(command);
  return found == commands_.end() ? std::span<const Recollection>{} : found->second;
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
