#pragma once

#include <map>
#include <set>

#include "engine/scheduler/world.h"
#include "server/context.h"

namespace evenkeel {

/// The commands that follow batches, and when each is next to be told. One that waits costs nothing
/// meanwhile.
class Subscriptions {
 public:
  using Answer = std::function<void(PeerId, const message::Watch&)>;

  Subscriptions(const Context& context, const World& world, Answer answer)
      : context_(context), world_(world), answer_(std::move(answer)), timer_(context.loop, context.wake) {}

  /// Keeps the batch from being pruned while the peer is there.
  void follow(PeerId peer, BatchId batch) { watchers_[peer].follows = batch; }
  void watch(PeerId peer, const message::Watch& request);
  void forget(PeerId peer);
  /// Call it once the record has caught up.
  void answerDue();

  void noteEndOfJob(BatchId batch);
  void noteNews(BatchId batch);
  void noteNewsForAll();

  /// A batch that has ended is said to have only once that is on disk, with its joblog.
  void beginClosing(BatchId batch, const JobCounts& counts) {
    closing_[batch] = counts;
    lastClosing_ = context_.awake();
  }
  void endClosing(BatchId batch);
  [[nodiscard]] const std::map<BatchId, JobCounts>& closing() const { return closing_; }
  /// Whether some batch has only just ended, and is worth a moment's wait.
  [[nodiscard]] bool closingBriefly();
  [[nodiscard]] std::set<BatchId> inUse() const;

 private:
  struct Watcher {
    message::Watch request;
    std::optional<BatchId> follows;  ///< Not one at which it only glances, as `status` does.
    Seconds lastAnswer = -kForever;
    Seconds due = kForever;
  };
  using Index = std::set<std::pair<BatchId, PeerId>>;

  void answerBy(PeerId peer, Seconds time);
  void stopWaiting(PeerId peer);

  const Context& context_;
  const World& world_;
  Answer answer_;
  std::map<PeerId, Watcher> watchers_;
  std::set<std::pair<Seconds, PeerId>> byTime_;
  Index waiting_;
  Index wantingEnds_;
  std::map<BatchId, JobCounts> closing_;
  Seconds lastClosing_{};
  Timer timer_;
};

}  // namespace evenkeel
