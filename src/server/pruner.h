#pragma once

#include <set>

#include "server/journal.h"

namespace evenkeel {

/// Removes batches a little at a time. Each is hidden first, so that nobody sees a part of one.
class Pruner {
 public:
  /// It goes on with what a crash left half written or half removed.
  Pruner(const Context& context, Journal& journal);

  void prune(Seconds olderThan, const std::set<BatchId>& inUse, const Respond& respond);
  /// For one whose submission has failed.
  void discard(BatchId batch) { remove({{batch}}); }

 private:
  struct Removal {
    std::vector<BatchId> batches;
    Respond respond = [](const message::Reply&) {};
    message::Done done;
    unsigned halvings = 0;  ///< Of the slice, for a disk with little room.
  };

  void remove(Removal removal);
  bool removeSome(Removal& removal);

  const Context& context_;
  Journal& journal_;
  std::vector<BatchId> left_;  ///< By removals that failed, for the next.
};

}  // namespace evenkeel
