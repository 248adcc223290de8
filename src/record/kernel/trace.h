#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "base/domain/units.h"

namespace evenkeel {

/// How a kernel is launched.
struct LaunchShape {
  std::array<double, 3> global{1, 1, 1};
  std::array<double, 3> local{};  ///< Zero where it is left to the driver.
  std::vector<double> arguments;  ///< Meaningful only for those that are integers.
};

/// What the OpenCL layer recorded of one attempt. Its file has these lines:
///   loaded
///   source ID OPTION_BYTES SOURCE_BYTES, and then that text and a newline
///   compiling MICROSECONDS
///   transfers BYTES_TO_DEVICE BYTES_FROM_DEVICE
///   launch COUNT ID KERNEL GLOBAL*3 LOCAL*3 ARGUMENT...
struct Trace {
  struct Source {
    std::string options;
    std::string text;
  };
  struct Launch {
    double count = 0;
    std::string source;
    std::string kernel;
    LaunchShape shape;
  };

  std::map<std::string, Source> sources;
  std::vector<Launch> launches;
  Seconds compiling{};
  Bytes toDevice;
  Bytes fromDevice;
};

/// A job can write anything there, so what is not understood is skipped.
Trace parseTrace(std::string_view text);

}  // namespace evenkeel
