#pragma once

#include <string>

#include "base/domain/attempt.h"
#include "base/domain/job.h"
#include "base/domain/prediction.h"

/// Phrases that several commands share.
namespace evenkeel {

/// "12 done, 1 failed, 4 running"
std::string countsText(const JobCounts& counts);
/// "ETA 3m10s", or that there is nothing to go by yet.
std::string remainingText(Seconds remaining, bool guess);
/// One line of at most `width` characters. The bar shows time, since jobs differ in length.
std::string progressBar(const JobCounts& counts, Seconds elapsed, Seconds remaining, bool guess,
                        std::size_t width);
/// "exit 3", "killed by signal 9", "timed out"
std::string endingText(const AttemptResult& result);
/// "3.2 s to 5.0 s"
std::string rangeText(const Prediction& prediction);

}  // namespace evenkeel
