#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "base/system/files.h"

namespace evenkeel {

/// Counts a perf event in the user code of some processes, and of all that they start later.
class EventCounter {
 public:
  struct Event {
    std::uint32_t type;
    std::uint64_t which;
  };
  static const Event kInstructions;

  /// Many machines have no counters, or allow none.
  static bool available(Event event);
  EventCounter(Event event, const std::vector<pid_t>& processes);

  /// Since it was made.
  [[nodiscard]] std::uint64_t count() const;

 private:
  std::vector<Descriptor> threads_;
};

}  // namespace evenkeel
