#pragma once

#include "schedule/policy.h"

/// Ties go to the device that is listed first.
namespace evenkeel {

// Rahmani et al.'s Least Loaded Device and its four baselines.
std::unique_ptr<Policy> makeLeastLoaded();
std::unique_ptr<Policy> makeRoundRobin();
std::unique_ptr<Policy> makeWeightedRoundRobin();
std::unique_ptr<Policy> makeLeastConnections();
std::unique_ptr<Policy> makeDeviceSuitability();

// Two classic heuristics, as compared by Braun et al.
std::unique_ptr<Policy> makeEarliestFinish();
std::unique_ptr<Policy> makeMinMin();

}  // namespace evenkeel
