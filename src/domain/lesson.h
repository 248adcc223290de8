#pragma once

#include <string>

#include "domain/job.h"

namespace evenkeel {

/// One run that the learner learns from. The lessons it keeps are all that it stores.
struct Lesson {
  LessonId id;
  Command command;
  std::string kind;
  int width = 1;  ///< Slots times GPUs.
  Seconds elapsed{};
  bool lowerBound = false;  ///< The run was stopped before it ended.
  Watts power;              ///< Zero when unknown.
};

}  // namespace evenkeel
