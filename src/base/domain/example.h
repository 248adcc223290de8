#pragma once

#include <string>

#include "base/domain/job.h"
#include "base/domain/prediction.h"

namespace evenkeel {

/// One run that the learner learns from. The examples it keeps are all that it stores.
struct Example {
  ExampleId id;
  Command command;
  std::string kind;
  int width = 1;            ///< Slots times GPUs.
  Seconds elapsed{};        ///< With other people's load taken out.
  bool lowerBound = false;  ///< The run was stopped before it ended.
  Watts power;              ///< Zero when unknown.
  std::optional<CpuShares> shares;
};

}  // namespace evenkeel
