#pragma once

#include <string>
#include <vector>

#include "base/system/clock.h"

namespace evenkeel {

/// A stretch of the record's time in which the machine was not started again and its clock was not set.
struct Epoch {
  Instant since;
  Seconds shift{};  ///< From the record's time to the date.
  std::string boot;
  Instant origin;  ///< The record's time at that boot.
};

/// The record's times are steady, so that their differences are durations. This turns them into dates.
class Calendar {
 public:
  Calendar(const Clock& clock, std::vector<Epoch> epochs) : clock_(clock), epochs_(std::move(epochs)) {}

  [[nodiscard]] Instant now() const;
  [[nodiscard]] Instant dateOf(Instant time) const;

  /// Adds and returns an epoch if one has begun. It begins after `latest`, the last time on record.
  const Epoch* update(Instant latest);

 private:
  const Clock& clock_;
  std::vector<Epoch> epochs_;
};

}  // namespace evenkeel
