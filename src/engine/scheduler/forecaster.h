#pragma once

#include "base/domain/booking.h"
#include "engine/scheduler/forecast.h"
#include "engine/scheduler/tiers.h"

namespace evenkeel {

/// What lies ahead, for people to look at. It changes nothing: jobs get devices only as they start.
class Forecaster {
 public:
  Forecaster(const World& world, const Tiers& tiers) : world_(world), tiers_(tiers) {}

  [[nodiscard]] Forecast forecast(BatchId id) const;
  /// The running jobs, and the first of those that wait.
  [[nodiscard]] std::vector<Booking> agenda() const;
  /// What keeps the batch's queued jobs from starting, if it is more than that devices are busy.
  [[nodiscard]] std::optional<std::string> obstacle(BatchId id) const;

 private:
  const World& world_;
  const Tiers& tiers_;
};

}  // namespace evenkeel
