#pragma once

#include <map>
#include <set>

#include "engine/scheduler/world.h"

namespace evenkeel {

/// Shorter work goes first, but work counts as shorter the longer it has waited, so none starves.
inline Seconds agedTime(Seconds time, Seconds waited) {
  constexpr double kPatience = 20;
  return time - waited / kPatience;
}

/// The order in which batches take their turns. A round's cost does not grow with their number.
class Turns {
 public:
  void add(BatchId batch) { newcomers_.insert(batch); }
  void remove(BatchId batch);
  void update(const World& world, const std::set<BatchId>& ready);
  /// The first few ready batches of each line, in turn. A line is those that may use the same devices.
  [[nodiscard]] std::vector<BatchId> front(const World& world);
  /// All those before it, as of the last update.
  [[nodiscard]] std::vector<BatchId> before(BatchId batch) const;

 private:
  using Turn = std::pair<Seconds, BatchId>;

  struct Entry {
    Seconds rank{};
    std::shared_ptr<const Eligibility> line;  ///< Null while it is in none.
    Seconds perJob{};
    std::optional<std::uint64_t> revision;
    bool guess = false;
  };

  void rankAll(const World& world, const std::set<BatchId>& ready);
  void rank(const World& world, const Batch& batch);
  void advanceThoseDue(const World& world, const std::set<BatchId>& ready);
  void join(const Batch& batch);
  void leave(BatchId batch, Entry& entry);

  std::map<BatchId, Entry> entries_;
  std::map<const Eligibility*, std::set<Turn>> lines_;
  std::set<BatchId> newcomers_;
  Instant rankedAt_;
  std::size_t roundsSinceRanking_ = 0;
  std::uint64_t fleetRevision_ = 0;
  bool anyDeadline_ = false;
};

}  // namespace evenkeel
