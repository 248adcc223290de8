#include "learn/predict/kind_speeds.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace evenkeel {
namespace {

constexpr std::size_t kFirstRunsKept = 256;
constexpr Seconds kBlindGuess{10};
/// How far one program's offset on a kind is expected to lie from the common one: some, and more where the
/// kinds differ more in speed. That belief is worth a few comparisons.
constexpr double kLeastAffinity = 0.12;
constexpr double kAffinityPerOffset = 0.4;
constexpr double kWeightOfUsualAffinity = 2;

struct Sums {
  double offset = 0;
  double weight = 0;
  double pull = 0;
};

/// Moves the offsets' mean to zero, and returns their deviation.
double centre(std::map<Key, Sums>& sums) {
  const auto count = static_cast<double>(sums.size());
  double mean = 0;
  for (const auto& [kind, sum] : sums) mean += sum.offset / count;
  double variance = 0;
  for (auto& [kind, sum] : sums) variance += std::pow(sum.offset -= mean, 2) / count;
  return std::sqrt(variance);
}

/// Fits level(program, kind) = own(program) + offset(kind) + an affinity of the two.
std::map<Key, Prior::Kind> commonOffsets(std::span<const KindLevels* const> programs) {
  std::map<Key, Sums> sums;
  std::vector<Sums*> sumsOfLevel;
  for (const KindLevels* levels : programs) {
    for (const KindLevel& level : *levels) sumsOfLevel.push_back(&sums[level.kind]);
  }
  const double freedom = std::max(
      0.0, static_cast<double>(sumsOfLevel.size() + 1) - static_cast<double>(programs.size() + sums.size()));
  double affinity = 4 * kLeastAffinity * kLeastAffinity;
  for (int round = 0; round < 30; ++round) {
    for (auto& [kind, sum] : sums) sum.weight = sum.pull = 0;
    double misfit = 0;
    std::span<Sums*> rest(sumsOfLevel);
    for (const KindLevels* levels : programs) {
      double weight = 0;
      double own = 0;
      for (std::size_t i = 0; const KindLevel& level : *levels) {
        weight += 1 / (affinity + level.variance);
        own += (level.level - rest[i++]->offset) / (affinity + level.variance);
      }
      for (std::size_t i = 0; const KindLevel& level : *levels) {
        Sums& sum = *rest[i++];
        const double miss = level.level - own / weight - sum.offset;
        sum.weight += 1 / (affinity + level.variance);
        sum.pull += miss / (affinity + level.variance);
        misfit += miss * miss * affinity / (affinity + level.variance);
      }
      rest = rest.subspan(levels->size());
    }
    for (auto& [kind, sum] : sums) sum.offset += sum.pull / sum.weight;
    if (round < 10) continue;
    const double usual = kLeastAffinity + kAffinityPerOffset * centre(sums);
    affinity = (misfit + kWeightOfUsualAffinity * usual * usual) / (freedom + kWeightOfUsualAffinity);
  }
  // A few programs that agree may do so by chance.
  const double caution = 1 + 4 / (freedom + 1);
  std::map<Key, Prior::Kind> kinds;
  for (const auto& [kind, sum] : sums)
    kinds[kind] = {sum.offset, std::min(caution * affinity + 1 / sum.weight, 1.0)};
  return kinds;
}

/// Adds the kinds that `kinds` lacks. The speeds are lined up with those that it has, or else around zero.
void addMissing(const std::map<Key, double>& speeds, std::map<Key, Prior::Kind>& kinds) {
  const bool overlap = std::any_of(speeds.begin(), speeds.end(),
                                   [&](const auto& entry) { return kinds.contains(entry.first); });
  double shift = 0;
  double count = 0;
  for (const auto& [kind, speed] : speeds) {
    if (overlap && !kinds.contains(kind)) continue;
    shift += ((overlap ? kinds[kind].offset : 0) + std::log(speed) - shift) / ++count;
  }
  for (const auto& [kind, speed] : speeds) kinds.try_emplace(kind, Prior::Kind{shift - std::log(speed)});
}

}  // namespace

void KindSpeeds::addFirstRun(Key kind, double logSeconds) {
  firstRuns_.emplace_back(kind, logSeconds);
  if (firstRuns_.size() > kFirstRunsKept) firstRuns_.pop_front();
}

bool KindSpeeds::setRated(Key kind, Key scale, double speed) {
  return std::exchange(rated_[scale][kind], speed) != speed;
}

/// What a program of which nothing is known has tended to take. Such programs are placed blindly,
/// so the differences between kinds here are not the scheduler's own doing.
Prior KindSpeeds::priorOfFirstRuns() const {
  Prior prior{.level = std::log(kBlindGuess.count())};
  double count = 1;
  for (const auto& [kind, logSeconds] : firstRuns_) prior.level += (logSeconds - prior.level) / ++count;
  constexpr double kRunsToHalfTrust = 12;
  std::map<Key, double> counts;
  for (const auto& [kind, logSeconds] : firstRuns_) ++counts[kind];
  for (const auto& [kind, logSeconds] : firstRuns_) {
    if (counts[kind] >= 4)
      prior.kinds[kind].offset += (logSeconds - prior.level) / (counts[kind] + kRunsToHalfTrust);
  }
  return prior;
}

Prior KindSpeeds::priorFrom(std::span<const KindLevels* const> programs, bool timed) const {
  Prior prior = timed ? priorOfFirstRuns() : Prior{};
  std::map<Key, Prior::Kind> kinds = commonOffsets(programs);
  if (probed_.size() > 1) addMissing(probed_, kinds);
  for (const auto& [scale, speeds] : rated_) {
    if (speeds.size() > 1) addMissing(speeds, kinds);
  }
  if (!kinds.empty()) prior.kinds = std::move(kinds);
  return prior;
}

}  // namespace evenkeel
