#pragma once

#include "client/session/client.h"
#include "record/kernel/trace.h"

/// Attempts that the OpenCL layer recorded, as the rows of a RUNS.csv.
namespace evenkeel {

std::optional<Trace> traceOf(const Home& home, const AttemptRecord& attempt);

std::string runsHeader();
/// Throws an Error if the kernels cannot be analysed. `size` replaces the largest launch as data_size.
std::string runsRow(const Home& home, const std::string& program, std::optional<double> size,
                    const AttemptRecord& attempt, const Trace& trace);

}  // namespace evenkeel
