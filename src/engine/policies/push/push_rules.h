#pragma once

#include "engine/scheduler/policy.h"

/// Ties go to the device that is listed first.
namespace evenkeel {

// Rahmani et al.'s Least Loaded Device and its four baselines.
std::unique_ptr<Policy> makeLeastLoaded();
std::unique_ptr<Policy> makeRoundRobin();
std::unique_ptr<Policy> makeWeightedRoundRobin();
std::unique_ptr<Policy> makeLeastConnections();
std::unique_ptr<Policy> makeDeviceSuitability();

// Souza et al.: DPWP, and round-robin or DPWP as the Heterogeneity Level is under `threshold` or not.
std::unique_ptr<Policy> makeDpwp();
std::unique_ptr<Policy> makeAdaptive(double threshold);

// Schnor et al.
std::unique_ptr<Policy> makeYalb();
std::unique_ptr<Policy> makeNeuro();

// Two classic heuristics, as compared by Braun et al.
std::unique_ptr<Policy> makeEarliestFinish();
std::unique_ptr<Policy> makeMinMin();

}  // namespace evenkeel
