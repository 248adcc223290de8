#include "learn/predict/regression.h"

#include <algorithm>
#include <cmath>

namespace evenkeel {
namespace {

// A cell weighs as at most this many runs, so that it follows slow drift.
constexpr double kCellMemory = 48;
constexpr double kSurprising = 2.8;
constexpr std::size_t kMostChanges = 12;

}  // namespace

void Regression::encode(const std::vector<Terms::Term>& terms, Key salt, bool grow, Encoded& into) {
  for (const Terms::Term& term : terms) {
    const Key name = mix(term.name, salt);
    const double variance = scales_.variance(term.effect);
    auto index = weights_.find(name);
    // The last weights are kept for the terms that every run depends on.
    const bool essential = term.effect == Effect::Kind || term.effect == Effect::Slope;
    if (!index && grow && (essential || weights_.size() + 64 < Weights::kCapacity))
      index = weights_.add(name, variance);
    if (index) {
      into.row.push_back({*index, term.value});
    } else {
      into.looseVariance += variance * term.value * term.value;
    }
  }
}

void Regression::addChanges(Key kind, Weights::Row& row, std::size_t first) const {
  for (const Change& change : std::span(changes_).subspan(first)) {
    row.push_back({change.everywhere, 1});
    if (change.kind == kind) row.push_back({change.onKind, 1});
  }
}

double Regression::driftSince(std::size_t known, Key kind) const {
  Weights::Row row;
  addChanges(kind, row, known);
  const double drift = weights_.mean(row);
  // A false alarm leaves a small weight, which must not shift times that were measured.
  return drift * drift > 0.04 && drift * drift > weights_.variance(row) ? drift : 0;
}

Regression::Conditioned Regression::condition(const Weights::Row& row, Key setup, Key kind) const {
  const double shared = scales_.variance(Effect::Setup);
  const double own = scales_.variance(Effect::SetupOnKind);
  Conditioned result{.row = row, .variance = shared + own};
  const auto found = setups_.find(setup);
  if (found == setups_.end()) return result;

  const auto scatterOf = [&](const Cell& cell) { return own + scales_.variance(Effect::Noise) / cell.count; };
  double precision = 1 / shared;
  double ownShare = 0;
  for (const Cell& cell : found->second) {
    precision += 1 / scatterOf(cell);
    if (cell.kind == kind) ownShare = own / scatterOf(cell);
  }
  for (const Cell& cell : found->second) {
    const double share = (1 - ownShare) / (scatterOf(cell) * precision) + (cell.kind == kind ? ownShare : 0);
    addScaled(result.row, cell.row, -share);
    result.target += share * cell.target;
  }
  result.variance = (1 - ownShare) * ((1 - ownShare) / precision + own);
  return result;
}

void Regression::believe(const Terms& terms, std::span<const Key> kinds, std::span<Belief> beliefs) {
  Encoded encoded;
  encoded.row.reserve(terms.common.size() + terms.perKind.size() + 2 * changes_.size());
  encode(terms.common, 0, false, encoded);
  const std::size_t commonSize = encoded.row.size();
  const double commonLoose = encoded.looseVariance;
  for (std::size_t k = 0; k < kinds.size(); ++k) {
    encoded.row.resize(commonSize);
    encoded.looseVariance = commonLoose;
    encode(terms.perKind, kinds[k], false, encoded);
    addChanges(kinds[k], encoded.row);
    const double sharedMean = weights_.mean(encoded.row);
    // The variance is the costly part, and it hardly differs between neighbouring commands.
    const auto [entry, fresh] = cache_.try_emplace(mix(terms.neighbourhood, kinds[k]));
    if (fresh) {
      const Conditioned conditioned = condition(encoded.row, terms.setup, kinds[k]);
      entry->second = {weights_.mean(conditioned.row) + conditioned.target - sharedMean,
                       weights_.variance(conditioned.row) + conditioned.variance + encoded.looseVariance};
    }
    beliefs[k] = {prior_.on(kinds[k]) + terms.expected + sharedMean + entry->second.setupMean,
                  entry->second.doubtVariance, scales_.variance(Effect::Noise)};
  }
}

bool Regression::noticeChange(Key kind, double surprise, double deviation) {
  const double z = surprise / deviation;
  const double before = std::exchange(lastSurprise_[kind], z);
  // One odd run is an accident. A second in the same direction is the program or device changing.
  const bool changed = std::abs(z) > kSurprising && std::abs(before) > kSurprising && z * before > 0;
  if (!changed || changes_.size() == kMostChanges) return false;
  const Key name = mix(keyOf("change"), changes_.size());
  const auto everywhere = weights_.add(name, surprise * surprise);
  const auto onKind = weights_.add(mix(name, kind), surprise * surprise);
  if (!everywhere || !onKind) return false;
  changes_.push_back({kind, *everywhere, *onKind});
  lastSurprise_.clear();
  return true;
}

Belief Regression::observe(const Terms& terms, Key kind, double logSeconds) {
  if (!cache_.empty()) cache_ = {};
  Encoded encoded;
  encode(terms.common, 0, true, encoded);
  encode(terms.perKind, kind, true, encoded);
  const std::size_t unchangedSize = encoded.row.size();
  addChanges(kind, encoded.row);
  Conditioned conditioned = condition(encoded.row, terms.setup, kind);

  const double offset = prior_.on(kind) + terms.expected;
  const double unshared = conditioned.variance + encoded.looseVariance;
  const Belief before{offset + weights_.mean(conditioned.row) + conditioned.target,
                      weights_.variance(conditioned.row) + unshared, scales_.variance(Effect::Noise)};
  const double deviation = std::sqrt(before.variance());
  double surprise = logSeconds - before.mean;
  if (noticeChange(kind, surprise, deviation)) {
    encoded.row.resize(unchangedSize);
    addChanges(kind, encoded.row);
    conditioned = condition(encoded.row, terms.setup, kind);
  } else if (before.doubtVariance < before.noise) {
    // Where much is known, one freak run must not undo it.
    surprise = std::clamp(surprise, -4 * deviation, 4 * deviation);
  }
  weights_.update(conditioned.row, surprise, unshared + before.noise);
  addToCell(terms.setup, kind, encoded.row, before.mean + surprise - offset);
  return before;
}

void Regression::addToCell(Key setup, Key kind, const Weights::Row& row, double target) {
  std::vector<Cell>& cells = setups_[setup];
  auto cell = std::find_if(cells.begin(), cells.end(), [&](const Cell& c) { return c.kind == kind; });
  if (cell == cells.end()) cell = cells.insert(cells.end(), Cell{.kind = kind});
  cell->count = std::min(cell->count + 1, kCellMemory);
  const double share = 1 / cell->count;
  for (Weights::Entry& entry : cell->row) entry.value *= 1 - share;
  addScaled(cell->row, row, share);
  cell->target += share * (target - cell->target);
}

}  // namespace evenkeel
