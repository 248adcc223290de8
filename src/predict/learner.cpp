#include "predict/learner.h"

#include <algorithm>
#include <cmath>

namespace evenkeel {
namespace {

constexpr std::size_t kMostPrograms = 10'000;
constexpr std::size_t kMostRunsInAll = 200'000;
constexpr std::size_t kWitnesses = 6;
constexpr std::size_t kFirstRunsKept = 256;
constexpr Seconds kBlindGuess{10};
constexpr Seconds kShortestRun{1e-5};

/// Fits level(program, kind) = a(program) + offset(kind), for programs that ran on different kinds.
std::map<Key, double> commonOffsets(const std::vector<std::map<Key, double>>& programs) {
  std::map<Key, double> offsets;
  for (int round = 0; round < 20; ++round) {
    std::map<Key, std::pair<double, double>> sums;
    for (const auto& levels : programs) {
      double own = 0;
      for (const auto& [kind, level] : levels)
        own += (level - offsets[kind]) / static_cast<double>(levels.size());
      for (const auto& [kind, level] : levels) {
        sums[kind].first += level - own;
        sums[kind].second += 1;
      }
    }
    for (const auto& [kind, sum] : sums) offsets[kind] = sum.first / sum.second;
  }
  return offsets;
}

}  // namespace

CommandShape Learner::shapeFor(const Command& command, int width) const {
  CommandShape shape = shapeOf(command, width);
  if (subject_ == Subject::Factors) {
    for (CommandShape::Magnitude& magnitude : shape.magnitudes) magnitude.expectedSlope = 0;
  }
  return shape;
}

Learner::Program& Learner::programFor(Key name) {
  if (programs_.size() > kMostPrograms || runsKept_ > kMostRunsInAll) forgetLeastUsed();
  Program& program = programs_[name];
  program.lastUsed = ++revision_;
  return program;
}

void Learner::forgetLeastUsed() {
  std::vector<std::pair<std::uint64_t, Key>> byAge;
  for (const auto& [name, program] : programs_) byAge.emplace_back(program.lastUsed, name);
  std::sort(byAge.begin(), byAge.end());
  for (const auto& [lastUsed, name] : byAge) {
    if (programs_.size() <= kMostPrograms * 9 / 10 && runsKept_ <= kMostRunsInAll * 9 / 10) break;
    for (const Observation& run : programs_.at(name).model.runs()) forgotten_.push_back(run.id);
    runsKept_ -= programs_.at(name).model.runs().size();
    programs_.erase(name);
    std::erase(witnesses_, name);
  }
}

void Learner::learn(const Lesson& lesson) {
  Observation run{lesson.id,          shapeFor(lesson.command, lesson.width),
                  keyOf(lesson.kind), std::log(std::max(lesson.elapsed, kShortestRun).count()),
                  lesson.lowerBound,  lesson.power,
                  lesson.shares};
  const Key name = run.shape.program;
  ProgramModel& model = programFor(name).model;
  const std::size_t runsBefore = model.runs().size();
  const std::size_t kindsBefore = model.kindCount();
  if (runsBefore == 0 && !run.lowerBound) {
    firstRuns_.emplace_back(run.kind, run.logSeconds);
    if (firstRuns_.size() > kFirstRunsKept) firstRuns_.pop_front();
    ++speedsRevision_;
  }
  model.add(std::move(run), forgotten_);
  runsKept_ = runsKept_ + model.runs().size() - runsBefore;
  if (model.kindCount() < 2) return;
  if (model.kindCount() != kindsBefore || model.needsFit()) ++speedsRevision_;
  if (!witnesses_.empty() && witnesses_.back() == name) return;
  std::erase(witnesses_, name);
  witnesses_.push_back(name);
  if (witnesses_.size() > kWitnesses) witnesses_.pop_front();
}

void Learner::survey(std::span<const Question> upcoming) {
  for (const Question& question : upcoming) {
    CommandShape shape = shapeFor(*question.command, question.width);
    Program& program = programFor(shape.program);
    program.model.expect(std::move(shape));
  }
}

/// What a program of which nothing is known has tended to take. Such programs are placed blindly,
/// so the differences between kinds here are not the scheduler's own doing.
Prior Learner::priorOfFirstRuns() const {
  if (subject_ == Subject::Factors) return {};
  Prior prior{.level = std::log(kBlindGuess.count())};
  double count = 1;
  for (const auto& [kind, logSeconds] : firstRuns_) prior.level += (logSeconds - prior.level) / ++count;
  constexpr double kRunsToHalfTrust = 12;
  std::map<Key, double> counts;
  for (const auto& [kind, logSeconds] : firstRuns_) ++counts[kind];
  for (const auto& [kind, logSeconds] : firstRuns_) {
    if (counts[kind] >= 4)
      prior.kindOffsets[kind] += (logSeconds - prior.level) / (counts[kind] + kRunsToHalfTrust);
  }
  return prior;
}

void Learner::assumeSpeed(std::string_view kind, double speed) {
  probedOffsets_[keyOf(kind)] = -std::log(speed);
  ++speedsRevision_;
  ++revision_;
}

/// The probes are lined up with the kinds that runs have compared, or else around zero.
void Learner::addProbedKinds(Prior& prior) const {
  const bool overlap = std::any_of(probedOffsets_.begin(), probedOffsets_.end(), [&](const auto& probed) {
    return prior.kindOffsets.contains(probed.first);
  });
  double shift = 0;
  double count = 0;
  for (const auto& [kind, offset] : probedOffsets_) {
    if (!overlap || prior.kindOffsets.contains(kind))
      shift += (prior.on(kind) - prior.level - offset - shift) / ++count;
  }
  for (const auto& [kind, offset] : probedOffsets_) prior.kindOffsets.try_emplace(kind, offset + shift);
}

Prior Learner::priorFor(Key name) {
  Prior prior = priorOfFirstRuns();
  std::vector<std::map<Key, double>> levels;
  for (const Key witness : witnesses_) {
    if (witness == name) continue;
    ProgramModel& model = programs_.at(witness).model;
    if (model.needsFit()) model.fit(prior);
    levels.push_back(model.kindLevels());
  }
  if (!levels.empty()) prior.kindOffsets = commonOffsets(levels);
  addProbedKinds(prior);
  return prior;
}

void Learner::prepare(Key name, Program& program) {
  const bool speedsChanged = std::exchange(program.speedsSeen, speedsRevision_) != speedsRevision_;
  if (!speedsChanged && !program.model.needsFit()) return;
  Prior prior = priorFor(name);
  if (program.model.needsFit() || program.model.runs().empty() || program.model.wouldGainFrom(prior)) {
    program.model.fit(std::move(prior));
  }
}

void Learner::predict(const Question& question, std::span<const std::string_view> kinds,
                      std::span<Prediction> answers) {
  const CommandShape shape = shapeFor(*question.command, question.width);
  const auto found = programs_.find(shape.program);
  const bool known =
      found != programs_.end() && (!found->second.model.runs().empty() || found->second.model.expectsMany());
  Program& program = known ? found->second : stranger_;
  prepare(known ? shape.program : 0, program);
  std::vector<Key> keys(kinds.size());
  std::transform(kinds.begin(), kinds.end(), keys.begin(), keyOf);
  program.model.predict(shape, keys, answers);
}

}  // namespace evenkeel
