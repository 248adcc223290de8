#include "engine/policies/plan/turns.h"

#include <algorithm>

#include "engine/scheduler/forecast.h"

namespace evenkeel {

namespace {

constexpr std::size_t kSeenOfALine = 96;
constexpr Seconds kBetweenLooksAtDeadlines{5};

}  // namespace

void Turns::remove(BatchId batch) {
  newcomers_.erase(batch);
  if (auto entry = entries_.extract(batch)) leave(batch, entry.mapped());
}

void Turns::leave(BatchId batch, Entry& entry) {
  if (!entry.line) return;
  const auto line = lines_.find(entry.line.get());
  line->second.erase({entry.rank, batch});
  if (line->second.empty()) lines_.erase(line);
  entry.line.reset();
}

void Turns::join(const Batch& batch) {
  Entry& entry = entries_[batch.id];
  leave(batch.id, entry);
  entry.line = batch.eligibility;
  lines_[entry.line.get()].emplace(entry.rank, batch.id);
}

void Turns::rank(const World& world, const Batch& batch) {
  Entry& entry = entries_[batch.id];
  leave(batch.id, entry);
  const auto waiting = static_cast<double>(batch.waiting.size());
  const std::uint64_t revision = world.predictor->revision();
  if (!entry.revision || revision >= *entry.revision + std::min<std::size_t>(batch.jobs.size(), 16)) {
    entry.perJob = queueTime(world, batch) / waiting;
    entry.revision = revision;
    entry.guess = batch.spec.deadline && !batch.pools().empty() &&
                  world.predict(batch, batch.waiting.first())[0].guess();
  }
  const double lanes = std::max(batch.eligibility->mostAtOnce, 1);
  entry.rank = agedTime(entry.perJob * (waiting + static_cast<double>(batch.blockedJobs())),
                        (rankedAt_ - batch.submitted) / lanes);
}

/// A batch with a deadline goes first once it could not wait for the job that would start in its place.
void Turns::advanceThoseDue(const World& world, const std::set<BatchId>& ready) {
  constexpr double kMargin = 1.5;
  constexpr double kMarginOfAGuess = 10;
  std::vector<std::pair<Instant, const Batch*>> byDeadline;
  Seconds longestJob{};
  for (const BatchId id : ready) {
    const Batch& batch = world.batches.at(id);
    if (batch.spec.deadline) byDeadline.emplace_back(batch.submitted + *batch.spec.deadline, &batch);
    longestJob = std::max(longestJob, entries_.at(id).perJob * batch.eligibility->mostAtOnce);
  }
  anyDeadline_ = !byDeadline.empty();
  std::stable_sort(byDeadline.begin(), byDeadline.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  Seconds work = 2 * longestJob;
  std::size_t due = 0;
  for (std::size_t count = 0; const auto& [deadline, batch] : byDeadline) {
    const Entry& entry = entries_.at(batch->id);
    work +=
        entry.perJob * static_cast<double>(batch->waiting.size()) * (entry.guess ? kMarginOfAGuess : kMargin);
    ++count;
    if (world.now + work >= deadline) due = count;
  }
  // Far below any other rank, and still in the order of their deadlines.
  constexpr Seconds kFirst{-1e12};
  for (std::size_t at = 0; at < due; ++at) entries_.at(byDeadline[at].second->id).rank = kFirst + Seconds{at};
}

void Turns::rankAll(const World& world, const std::set<BatchId>& ready) {
  rankedAt_ = world.now;
  roundsSinceRanking_ = 0;
  newcomers_.clear();
  if (ready.size() > 1) {
    for (const BatchId id : ready) rank(world, world.batches.at(id));
    advanceThoseDue(world, ready);
  }
  for (const BatchId id : ready) join(world.batches.at(id));
}

void Turns::update(const World& world, const std::set<BatchId>& ready) {
  // Ranking costs as much as there are batches, so with many it happens only now and then.
  const std::size_t rankedInARound = ready.size() <= 256 ? 32 : 2;
  std::erase_if(newcomers_, [&](BatchId id) { return !ready.contains(id); });
  const auto hasDeadline = [&](BatchId id) { return world.batches.at(id).spec.deadline.has_value(); };
  const bool regrouped = std::exchange(fleetRevision_, world.fleetRevision) != world.fleetRevision;
  if (++roundsSinceRanking_ * rankedInARound >= ready.size() ||
      std::any_of(newcomers_.begin(), newcomers_.end(), hasDeadline) ||
      (anyDeadline_ && world.now - rankedAt_ > kBetweenLooksAtDeadlines))
    return rankAll(world, ready);
  for (const BatchId id : newcomers_) rank(world, world.batches.at(id));
  for (const BatchId id : regrouped ? ready : newcomers_) join(world.batches.at(id));
  newcomers_.clear();
}

std::vector<BatchId> Turns::front(const World& world) {
  std::vector<Turn> turns;
  std::vector<BatchId> gone;
  for (const auto& [eligibility, line] : lines_) {
    const std::size_t full = turns.size() + kSeenOfALine;
    for (auto turn = line.begin(); turn != line.end() && turns.size() < full; ++turn)
      world.batches.at(turn->second).ready() ? turns.push_back(*turn) : gone.push_back(turn->second);
  }
  for (const BatchId id : gone) leave(id, entries_.at(id));
  std::sort(turns.begin(), turns.end());
  std::vector<BatchId> order;
  order.reserve(turns.size());
  for (const Turn& turn : turns) order.push_back(turn.second);
  return order;
}

std::vector<BatchId> Turns::before(BatchId batch) const {
  const auto own = entries_.find(batch);
  const Turn limit{own == entries_.end() || !own->second.line ? kForever : own->second.rank, batch};
  std::vector<Turn> turns;
  for (const auto& [eligibility, line] : lines_)
    turns.insert(turns.end(), line.begin(), line.lower_bound(limit));
  if (lines_.size() > 1) std::sort(turns.begin(), turns.end());
  std::vector<BatchId> order;
  order.reserve(turns.size());
  for (const Turn& turn : turns) order.push_back(turn.second);
  for (const BatchId newcomer : newcomers_) {
    const auto entry = entries_.find(newcomer);
    if (limit.first == kForever && newcomer < batch && (entry == entries_.end() || !entry->second.line))
      order.push_back(newcomer);
  }
  return order;
}

}  // namespace evenkeel
