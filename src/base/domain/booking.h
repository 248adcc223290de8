#pragma once

#include <string>

#include "base/domain/ids.h"
#include "base/domain/units.h"

namespace evenkeel {

/// Where and when a job runs, or is expected to.
struct Booking {
  JobId job;
  std::string device;
  Seconds startsIn{};  ///< Below zero once it has started.
  Seconds time{};
  bool running = false;
};

}  // namespace evenkeel
