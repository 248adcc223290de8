#include "server/subscriptions.h"

#include <algorithm>

namespace evenkeel {
namespace {

/// A watcher hears of ended jobs no more often than this.
constexpr Seconds kRest{0.03};

}  // namespace

void Subscriptions::watch(PeerId peer, const message::Watch& request) {
  stopWaiting(peer);
  Watcher& watcher = watchers_[peer];
  watcher.request = request;
  if (request.seenEnded) watcher.follows = request.batch;
  waiting_.emplace(request.batch, peer);
  const auto live = world_.batches.find(request.batch);
  const bool isLive = live != world_.batches.end();
  if (!request.seenEnded || (!isLive && !closing_.contains(request.batch)))
    return answerBy(peer, context_.awake());
  answerBy(peer, watcher.lastAnswer + std::max(request.patience, kRest));
  if (!request.wantsEachEnd) return;
  wantingEnds_.emplace(request.batch, peer);
  if ((isLive ? live->second.counts : closing_.at(request.batch)).ended() != *request.seenEnded)
    answerBy(peer, watcher.lastAnswer + kRest);
}

void Subscriptions::answerBy(PeerId peer, Seconds time) {
  Seconds& due = watchers_.at(peer).due;
  if (due <= time) return;
  byTime_.erase({due, peer});
  byTime_.emplace(due = time, peer);
}

void Subscriptions::stopWaiting(PeerId peer) {
  const auto watcher = watchers_.find(peer);
  if (watcher == watchers_.end()) return;
  byTime_.erase({std::exchange(watcher->second.due, kForever), peer});
  for (Index* index : {&waiting_, &wantingEnds_}) index->erase({watcher->second.request.batch, peer});
}

void Subscriptions::forget(PeerId peer) {
  stopWaiting(peer);
  watchers_.erase(peer);
}

void Subscriptions::answerDue() {
  const Seconds now = context_.awake();
  while (!byTime_.empty() && byTime_.begin()->first <= now) {
    const PeerId peer = byTime_.begin()->second;
    stopWaiting(peer);
    watchers_.at(peer).lastAnswer = now;
    answer_(peer, watchers_.at(peer).request);
  }
  if (!byTime_.empty()) timer_.fireWithin(byTime_.begin()->first - now);
}

void Subscriptions::noteEndOfJob(BatchId batch) {
  for (auto entry = wantingEnds_.lower_bound({batch, {}});
       entry != wantingEnds_.end() && entry->first == batch; entry = wantingEnds_.erase(entry))
    answerBy(entry->second, watchers_.at(entry->second).lastAnswer + kRest);
}

void Subscriptions::noteNews(BatchId batch) {
  for (auto entry = waiting_.lower_bound({batch, {}}); entry != waiting_.end() && entry->first == batch;
       ++entry)
    answerBy(entry->second, context_.awake());
}

void Subscriptions::noteNewsForAll() {
  for (const auto& [batch, peer] : waiting_) answerBy(peer, context_.awake());
}

void Subscriptions::endClosing(BatchId batch) {
  closing_.erase(batch);
  noteNews(batch);
}

bool Subscriptions::closingBriefly() {
  const Seconds left = lastClosing_ + Seconds{3} - context_.awake();
  if (closing_.empty() || left <= Seconds{0}) return false;
  timer_.fireWithin(left);
  return true;
}

std::set<BatchId> Subscriptions::inUse() const {
  std::set<BatchId> batches;
  for (const auto& [peer, watcher] : watchers_) {
    if (watcher.follows) batches.insert(*watcher.follows);
  }
  for (const auto& [batch, counts] : closing_) batches.insert(batch);
  return batches;
}

}  // namespace evenkeel
