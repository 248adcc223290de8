#pragma once

#include "analysis/metrics/workload.h"
#include "engine/scheduler/policy.h"
#include "learn/predict/predictor.h"

namespace evenkeel {

/// Drives the real scheduler through the workload in simulated time. The scheduler learns a job's
/// time only from `predictor`, which is taught as jobs end. `spec` is every batch's.
Schedule simulate(const Workload& workload, const BatchSpec& spec, Predictor& predictor,
                  const PolicyFactory& makePolicy);

/// The same, with a predictor that knows the true times and watts.
Schedule simulateExactly(const Workload& workload, const BatchSpec& spec, const PolicyFactory& makePolicy);

}  // namespace evenkeel
