#pragma once

#include <CL/cl_layer.h>

/// The OpenCL loader layer. It runs inside users' programs, so it depends on nothing else of Evenkeel's.
namespace evenkeel::layer {

/// The functions below this layer.
const cl_icd_dispatch& next();

/// Makes the device that EVENKEEL_OPENCL names the only one, whatever type is asked for.
void hookDeviceChoice(cl_icd_dispatch& table);
/// Writes builds, launches and transfers to EVENKEEL_OPENCL_TRACE. kernel/trace.h has the format.
void hookRecording(cl_icd_dispatch& table);

}  // namespace evenkeel::layer
