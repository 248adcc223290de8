#include "learn/predict/usage_model.h"

#include <algorithm>
#include <cmath>

namespace evenkeel {

namespace {

constexpr std::size_t kPeaksKept = 64;
constexpr double kLeastMargin = 1.05;
constexpr double kDeviationsCovered = 2.5;

Bytes bytesOf(double amount) { return {static_cast<std::uint64_t>(std::clamp(amount, 0.0, 1e18))}; }

}  // namespace

void MemoryRecord::add(Bytes peak) {
  peaks_.push_back(peak);
  if (peaks_.size() > kPeaksKept) peaks_.pop_front();
  largest_ = *std::max_element(peaks_.begin(), peaks_.end());
}

bool MemoryRecord::matters() const { return largest_ > kSlightMemory; }

MemoryEstimate MemoryRecord::roughly() const {
  return {largest_, bytesOf(static_cast<double>(largest_.value) * kLeastMargin)};
}

MemoryEstimate MemoryRecord::estimate(const Prediction& belief) const {
  constexpr double kMostMarginBeyondRuns = 1.25;
  if (belief.runs == 0) return roughly();
  const double likely = belief.median.count() * kMemoryUnit;
  const auto largest = static_cast<double>(largest_.value);
  // Doubt alone is no reason to book more than any run has taken.
  const double most =
      likely <= largest ? largest : likely * std::min(std::sqrt(likely / largest), kMostMarginBeyondRuns);
  const double covering = likely * std::max(std::exp(kDeviationsCovered * belief.spread), kLeastMargin);
  return {bytesOf(likely), bytesOf(std::min(covering, most * kLeastMargin))};
}

void CoreRecord::add(Key kind, const Usage& usage) {
  constexpr double kRunsRemembered = 8;
  constexpr double kOtherWork = 0.7;
  Seen& seen = kinds_[kind];
  if (usage.coresWanted == 0) {
    // Too wide a booking leaves cores idle, so a much narrower run is believed at once.
    seen.runs = usage.cores < kOtherWork * seen.cores ? 1 : std::min(seen.runs + 1, kRunsRemembered);
    seen.cores += (usage.cores - seen.cores) / seen.runs;
  } else {
    seen.cores =
        seen.runs == 0 ? usage.coresWanted : std::min(std::max(seen.cores, usage.cores), usage.coresWanted);
  }
  latest_ = seen.cores;
}

double CoreRecord::on(Key kind) const {
  const auto found = kinds_.find(kind);
  return found == kinds_.end() ? latest_ : found->second.cores;
}

}  // namespace evenkeel
