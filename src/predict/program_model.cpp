#include "predict/program_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace evenkeel {
namespace {

constexpr std::size_t kRunsKept = 4096;
constexpr std::size_t kMostRuns = 6144;
constexpr std::size_t kUpcomingKept = 1024;
// Tuning takes milliseconds, which jobs shorter than this would not win back.
constexpr double kWorthTuningOften = 0.02;
/// Beyond the sizes that were seen, time may grow as another power.
constexpr double kDoubtOfSlope = 0.4;

}  // namespace

void ProgramModel::add(Observation run, std::vector<LessonId>& forgotten) {
  if (regression_) absorb(run);
  if (run.shares) {
    const CpuShares before = shares_.value_or(*run.shares);
    shares_ = {0.8 * before.user + 0.2 * run.shares->user, 0.8 * before.system + 0.2 * run.shares->system};
  }
  ++runsByKind_[run.kind];
  ++runsSinceFit_;
  runs_.push_back(std::move(run));
  if (runs_.size() >= kMostRuns) thin(forgotten);
}

void ProgramModel::expect(CommandShape shape) {
  upcoming_.push_back(std::move(shape));
  if (upcoming_.size() > kUpcomingKept) upcoming_.pop_front();
  ++expectedSinceFit_;
}

std::vector<const CommandShape*> ProgramModel::sample() const {
  std::vector<const CommandShape*> shapes;
  for (const CommandShape& shape : upcoming_) shapes.push_back(&shape);
  for (const Observation& run : runs_) shapes.push_back(&run.shape);
  return shapes;
}

/// Drops repeats first, then the oldest runs of the commonest setups, so rare work is remembered.
void ProgramModel::thin(std::vector<LessonId>& forgotten) {
  constexpr std::size_t kAlwaysKept = 512;
  const Vocabulary vocabulary(sample());
  std::unordered_map<Key, std::size_t> newer;
  std::vector<std::size_t> redundancy(runs_.size());
  for (std::size_t i = runs_.size(); i-- > 0;) {
    const Observation& run = runs_[i];
    const std::size_t repeats = newer[mix(run.shape.identity, run.kind)]++;
    const std::size_t alike = newer[mix(vocabulary.termsOf(run.shape).setup, run.kind)]++;
    if (i + kAlwaysKept < runs_.size()) redundancy[i] = std::max(repeats * kRunsKept / 8, alike);
  }
  std::vector<std::size_t> order(runs_.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return redundancy[a] < redundancy[b]; });
  for (std::size_t i = kRunsKept; i < order.size(); ++i) {
    forgotten.push_back(runs_[order[i]].id);
    --runsByKind_[runs_[order[i]].kind];
  }
  order.resize(kRunsKept);
  std::sort(order.begin(), order.end());
  std::vector<Observation> kept;
  kept.reserve(kMostRuns);
  for (const std::size_t i : order) kept.push_back(std::move(runs_[i]));
  runs_ = std::move(kept);
}

bool ProgramModel::needsFit() const {
  if (!regression_ || 2 * expectedSinceFit_ > sampleAtFit_) return true;
  const bool brief = !runs_.empty() && runs_.back().logSeconds < std::log(kWorthTuningOften);
  return brief ? runsSinceFit_ > 3 * runsAtFit_ : 2 * runsSinceFit_ > runsAtFit_;
}

void ProgramModel::fit(Prior prior) {
  prior_ = std::move(prior);
  vocabulary_ = Vocabulary(sample());
  if (runs_.size() >= 4) tune(runs_, prior_, regression_ ? 1 : 3, scales_, vocabulary_);

  regression_.emplace(scales_, prior_);
  memory_ = {};
  power_ = {};
  widening_ = 1;
  muteRuns_ = 0;
  for (const Observation& run : runs_) absorb(run);
  kindLevels_.clear();
  runsAtFit_ = runs_.size();
  sampleAtFit_ = upcoming_.size() + runs_.size();
  runsSinceFit_ = expectedSinceFit_ = 0;
}

bool ProgramModel::wouldGainFrom(const Prior& prior) const {
  return std::any_of(prior.kindOffsets.begin(), prior.kindOffsets.end(), [&](const auto& offset) {
    const double inUse = prior_.on(offset.first) - prior_.level;
    return runsOn(offset.first) < 2 && std::abs(offset.second - inUse) > 0.15;
  });
}

void ProgramModel::absorb(const Observation& run) {
  const Terms terms = vocabulary_.termsOf(run.shape);
  if (run.power.value > 0) power_.observe(terms, run.kind, run.power);
  if (run.lowerBound) {
    Belief belief;
    regression_->believe(terms, {&run.kind, 1}, {&belief, 1});
    // A stop before the expected end says nothing; after it, the true time is a little later still.
    if (run.logSeconds > belief.mean) {
      regression_->observe(terms, run.kind, run.logSeconds + std::min(std::sqrt(belief.variance()) / 2, 0.4));
    } else {
      ++muteRuns_;
    }
    memory_.rememberBound(run.shape.identity, run.kind, run.logSeconds);
    return;
  }
  const Belief before = regression_->observe(terms, run.kind, run.logSeconds);
  memory_.remember(run.shape.identity, run.kind, run.logSeconds, *regression_);
  const Prediction stated{.median = Seconds{std::exp(before.mean)},
                          .spread = widening_ * std::sqrt(before.variance())};
  const Seconds actual{std::exp(run.logSeconds)};
  const bool outside = actual < stated.low() || actual > stated.high();
  widening_ = std::clamp(widening_ * std::exp(0.02 * (outside ? 0.8 : -0.2)), 0.5, 3.0);
}

std::uint32_t ProgramModel::runsOn(Key kind) const {
  const auto found = runsByKind_.find(kind);
  return found == runsByKind_.end() ? 0 : found->second;
}

void ProgramModel::predict(const CommandShape& shape, std::span<const Key> kinds,
                           std::span<Prediction> answers) {
  const auto recollections = memory_.recall(shape.identity);
  std::vector<Key> asked(kinds.begin(), kinds.end());
  for (const auto& known : recollections) asked.push_back(known.kind);
  std::vector<Belief> beliefs(asked.size());
  const Terms terms = vocabulary_.termsOf(shape);
  regression_->believe(terms, asked, beliefs);

  std::vector<double> misses;
  for (const auto& known : recollections) {
    misses.push_back(known.logSeconds + regression_->driftSince(known.changesKnown, known.kind) -
                     beliefs[kinds.size() + misses.size()].mean);
  }
  for (std::size_t k = 0; k < kinds.size(); ++k) {
    const Belief belief =
        misses.empty() ? beliefs[k] : memory_.correct(beliefs[k], kinds[k], recollections, misses);
    answers[k] = {.median = Seconds{std::exp(std::clamp(belief.mean, -12.0, 22.0))},
                  .spread = std::hypot(widening_ * std::sqrt(belief.variance()),
                                       misses.empty() ? kDoubtOfSlope * terms.beyond : 0),
                  .doubt = std::sqrt(belief.doubtVariance),
                  .runsOnKind = runsOn(kinds[k]),
                  .runs = static_cast<std::uint32_t>(runs_.size() - std::min(muteRuns_, runs_.size())),
                  .family = mix(shape.program, terms.setup),
                  .shares = shares_.value_or(CpuShares{})};
  }
  power_.predict(terms, kinds, answers);
}

const std::map<Key, double>& ProgramModel::kindLevels() {
  if (kindLevels_.size() == runsByKind_.size()) return kindLevels_;
  std::vector<Key> kinds;
  for (const auto& [kind, count] : runsByKind_) kinds.push_back(kind);
  std::vector<Belief> beliefs(kinds.size());
  const auto latest = std::span(runs_).last(std::min<std::size_t>(runs_.size(), 32));
  kindLevels_.clear();
  for (const Observation& run : latest) {
    regression_->believe(vocabulary_.termsOf(run.shape), kinds, beliefs);
    for (std::size_t k = 0; k < kinds.size(); ++k)
      kindLevels_[kinds[k]] += beliefs[k].mean / static_cast<double>(latest.size());
  }
  return kindLevels_;
}

}  // namespace evenkeel
