#include "server/journal.h"

#include <fmt/core.h>

#include <algorithm>

namespace evenkeel {
namespace {

constexpr Seconds kSyncDelay{0.7};
constexpr Seconds kDiskRest{0.2};
/// A file that is given up in steps when the disk is full, so that cancelling and pruning still work. Given
/// up at once, it would go to the job that filled the disk.
constexpr Bytes kReserve{256 << 10};
constexpr Bytes kReserveStep{8 << 10};
constexpr std::uint64_t kAttemptsAhead = 8192;

}  // namespace

Journal::Journal(const Context& context)
    : context_(context), syncTimer_(context.loop, [this] {
        wanted_ = committed_;
        syncIfDue();
      }) {
  withReserve([&] { store_.emplace(context.home.database(), context.disk, context.loop.clock()); });
  // What a killed coordinator wrote last may not have been synced, and is about to be reported.
  if (!store_->checkpoint(Database::Log::Keep)) context.disk.sync(context.home.database() + "-wal");
  calendar_.emplace(store_->calendar());
  latestTime_ = store_->latestTime();
  ceilingAtStart_ = ceiling_ = syncedCeiling_ = store_->attemptCeiling();
}

Instant Journal::now() {
  if (const Epoch* epoch = calendar_->update(latestTime_)) {
    add([epoch = *epoch](Store& store) { store.addEpoch(epoch); });
    latestTime_ = epoch->since;
  }
  return latestTime_ = std::max(latestTime_, calendar_->now());
}

bool Journal::claim(AttemptId attempt) {
  if (attempt.value + kAttemptsAhead / 2 > ceiling_.value) {
    ceiling_ = {attempt.value + kAttemptsAhead};
    add([ceiling = ceiling_](Store& store) { store.setAttemptCeiling(ceiling); });
    afterNextSync([this, ceiling = ceiling_] { syncedCeiling_ = ceiling; });
  }
  return attempt <= syncedCeiling_;
}

void Journal::giveUpClaims(AttemptId last) {
  if (last >= ceiling_) return;
  ceiling_ = syncedCeiling_ = last;
  add([last](Store& store) { store.setAttemptCeiling(last); });
  commit();
}

void Journal::withReserve(const Loop::Action& write) {
  for (bool first = true;; first = false) {
    try {
      return write();
    } catch (const Error& failure) {
      // The log is then written from its start again, where it has room already.
      if (first && store_ && store_->checkpoint(Database::Log::Keep)) continue;
      const Bytes left = context_.disk.size(reserve_);
      if (left == Bytes{} || dynamic_cast<const NoRoom*>(&failure) == nullptr) throw;
      context_.disk.truncate(reserve_, left - std::min(left, kReserveStep));
    }
  }
}

/// The log may have room left when the disk has none, and that is part of the reserve.
void Journal::requireRoom() {
  const Bytes before = context_.disk.size(reserve_);
  try {
    context_.disk.write(reserve_, before, std::string(kReserveStep.value, '\0'));
  } catch (const NoRoom&) {
    throw NoRoom(fmt::format("the disk that holds {} is full", context_.home.state));
  }
  context_.disk.truncate(reserve_, before);
}

void Journal::refillReserve() {
  Disk& disk = context_.disk;
  const Bytes before = disk.size(reserve_);
  if (before >= kReserve || !context_.host.ownsHome()) return;
  try {
    disk.write(reserve_, before, std::string((kReserve - before).value, '\0'));
    if (const Bytes excess = disk.shortfall(context_.home.state); excess > Bytes{})
      disk.truncate(reserve_, kReserve - std::min(excess + kReserveStep, kReserve - before));
  } catch (const Error&) {
    // It is tried again at the next look.
  }
}

void Journal::watchDisk() {
  if (context_.awake() - diskChecked_ < kDiskRest) return;
  diskChecked_ = context_.awake();
  const bool low = context_.disk.shortfall(context_.home.state) > Bytes{};
  setFault(diskFault_, low ? fmt::format("the disk that holds {} is full; it resumes when there is room",
                                         context_.home.state)
                           : "");
  if (!low && trouble().empty()) refillReserve();
}

std::string Journal::pause() const {
  if (!trouble().empty()) return fmt::format("paused, because the record cannot be written ({})", trouble());
  return diskFault_.empty() ? "" : "paused, because " + diskFault_;
}

void Journal::setFault(std::string& fault, std::string cause) {
  if (fault == cause) return;
  const bool wasPaused = !pause().empty();
  fault = std::move(cause);
  if (wasPaused == pause().empty()) context_.host.log(wasPaused ? "resumed" : pause());
}

bool Journal::commit() {
  if (!behind()) return true;
  try {
    withReserve([&] {
      store_->commit([&] {
        for (const Change& change : changes_) change(*store_);
      });
    });
  } catch (const Error& failure) {
    setFault(writeFault_, failure.what());
    failWaiters(writeFault_, committed_);
    return false;
  }
  changes_.clear();
  setFault(writeFault_, "");
  noteCommit();
  for (const Loop::Action& action : std::exchange(awaitingCommit_, {})) action();
  return true;
}

void Journal::catchUp() {
  if (!commit() || !trouble().empty()) throw Error(pause());
}

void Journal::commitAlone(const Change& change, Reserve reserve) {
  while (behind()) catchUp();
  const auto write = [&] { store_->commit([&] { change(*store_); }); };
  if (reserve == Reserve::Spare && !diskFault_.empty()) requireRoom();
  reserve == Reserve::MayUse ? withReserve(write) : write();
  noteCommit();
}

void Journal::noteCommit() {
  ++committed_;
  syncTimer_.fireWithin(kSyncDelay);
  syncIfDue();
}

void Journal::whenCommitted(Loop::Action action) {
  behind() ? awaitingCommit_.push_back(std::move(action)) : action();
}

void Journal::afterNextSync(Loop::Action action) {
  synced() ? action() : awaitingSync_.push_back({latest(), std::move(action)});
}

void Journal::whenSynced(Loop::Action action, Failed failed) {
  if (synced()) return action();
  awaitingSync_.push_back({latest(), std::move(action), std::move(failed)});
  wanted_ = latest();
  syncIfDue();
}

void Journal::acknowledge(const Respond& respond, const message::Done& done) {
  whenSynced([=] { respond(done); },
             [=](const std::string& cause) {
               respond(message::Refused{
                   fmt::format("{}{}the record cannot be written, so a restart may undo that ({})",
                               done.summary, done.summary.empty() ? "" : "; but ", cause)});
             });
}

void Journal::syncIfDue() {
  if (syncing_ || synced_ >= std::min(wanted_, committed_)) return;
  syncing_ = true;
  // SQLite locks the database and its -shm file but never the log, so closing that drops no lock.
  context_.inBackground(
      [&disk = context_.disk, log = context_.home.database() + "-wal"] { disk.sync(log); },
      [this, covered = committed_](const Loop::Failure& failure) { finishSync(covered, failure); });
}

void Journal::finishSync(Commit covered, const Loop::Failure& failure) {
  syncing_ = false;
  // After a failure Linux may count the log's pages as written, and a second sync would prove nothing. So
  // they are written again, to the database.
  if ((failure || !syncFault_.empty()) && !store_->checkpoint(Database::Log::Empty)) {
    setFault(syncFault_, failure.value_or(syncFault_));
    failWaiters(syncFault_, synced_);
    wanted_ = synced_;
    return syncTimer_.fireWithin(kSyncDelay);
  }
  setFault(syncFault_, "");
  synced_ = covered;
  while (!awaitingSync_.empty() && awaitingSync_.front().needs <= synced_) {
    const Loop::Action action = std::move(awaitingSync_.front().action);
    awaitingSync_.pop_front();
    if (action) action();
  }
  syncIfDue();
}

void Journal::failWaiters(const std::string& cause, Commit after) {
  std::vector<Failed> failures;
  for (Waiter& waiter : awaitingSync_) {
    if (waiter.needs <= after || !waiter.failed) continue;
    failures.push_back(std::exchange(waiter.failed, {}));
    waiter.action = {};
  }
  for (const Failed& failed : failures) failed(cause);
}

}  // namespace evenkeel
