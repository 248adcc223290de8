#pragma once

#include <deque>

#include "record/store/store.h"
#include "server/context.h"

namespace evenkeel {

/// Decides when changes reach the record, and tells those who must wait for that. While the record cannot be
/// written, changes wait in memory, in order.
class Journal {
 public:
  using Change = std::function<void(Store&)>;
  using Failed = std::function<void(const std::string& cause)>;
  /// Whether a change may use the space that is kept for a full disk.
  enum class Reserve { MayUse, Spare };

  /// Throws an Error if the record cannot be opened.
  explicit Journal(const Context& context);

  /// For reading. It lacks the changes that wait.
  Store& store() { return *store_; }
  /// The record's time, which is steady whatever is done to the clock.
  Instant now();

  void add(Change change) { changes_.push_back(std::move(change)); }
  /// Writes the changes that wait. Returns false if it cannot.
  bool commit();
  /// Throws an Error if it cannot.
  void catchUp();
  /// For a request that can be refused: writes those that wait, and then this one or throws an Error.
  void commitAlone(const Change& change, Reserve reserve = Reserve::MayUse);

  /// Once all changes so far would survive a crash of the process.
  void whenCommitted(Loop::Action action);
  /// Once they would survive a power cut. If there is `failed`, the first failure ends the wait.
  void whenSynced(Loop::Action action, Failed failed = {});
  /// The same, but it does not hurry the sync, which comes within a second anyway.
  void afterNextSync(Loop::Action action);
  /// Answers once the request's changes are safe, and refuses if they cannot be made so.
  void acknowledge(const Respond& respond, const message::Done& done);

  /// The highest id that an attempt may have had before this start.
  [[nodiscard]] AttemptId lastAttemptBefore() const { return ceilingAtStart_; }
  /// Call it for each new attempt. Returns whether its id is safe from being used again without a sync.
  bool claim(AttemptId attempt);
  /// Just before the process ends, so that ids skip only after a crash.
  void giveUpClaims(AttemptId last);

  /// Why the record cannot be written or synced; empty if it can.
  [[nodiscard]] const std::string& trouble() const { return writeFault_.empty() ? syncFault_ : writeFault_; }
  /// Why no job should start; empty if they may.
  [[nodiscard]] std::string pause() const;
  [[nodiscard]] bool behind() const { return !changes_.empty(); }
  [[nodiscard]] bool synced() const { return !behind() && synced_ == committed_; }
  /// Looks at the disk's free space, if it has not just done so.
  void watchDisk();

 private:
  using Commit = std::uint64_t;
  struct Waiter {
    Commit needs = 0;
    Loop::Action action;
    Failed failed;
  };

  [[nodiscard]] Commit latest() const { return committed_ + (behind() ? 1 : 0); }
  void withReserve(const Loop::Action& write);
  void requireRoom();
  void refillReserve();
  void noteCommit();
  void syncIfDue();
  void finishSync(Commit covered, const Loop::Failure& failure);
  void failWaiters(const std::string& cause, Commit after);
  void setFault(std::string& fault, std::string cause);

  const Context& context_;
  std::string reserve_ = context_.home.database() + "-reserve";
  std::optional<Store> store_;
  std::optional<Calendar> calendar_;
  Instant latestTime_;
  std::vector<Change> changes_;
  std::vector<Loop::Action> awaitingCommit_;
  std::deque<Waiter> awaitingSync_;
  Commit committed_ = 0;
  Commit synced_ = 0;
  Commit wanted_ = 0;  ///< Up to which a sync is due now.
  bool syncing_ = false;
  Timer syncTimer_;
  AttemptId ceilingAtStart_;
  AttemptId ceiling_;
  AttemptId syncedCeiling_;
  std::string writeFault_;
  std::string syncFault_;
  std::string diskFault_;
  Seconds diskChecked_ = -kForever;
};

}  // namespace evenkeel
