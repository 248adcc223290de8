#pragma once

#include <string_view>

/// The files of examples/lab, built in so that `simulate --example` needs no other data.
namespace evenkeel {

extern const std::string_view kExampleJobs;
extern const std::string_view kExampleDevices;

}  // namespace evenkeel
