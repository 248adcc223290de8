#pragma once

#include "base/system/home.h"
#include "record/kernel/kernel_file.h"

namespace evenkeel {

/// Describes the kernels of OpenCL source, through Clang, the features helper and a cache by content.
/// `options` are -D and -I options. Throws an Error with the compiler's own message.
KernelFile analyseKernels(const Home& home, const std::string& source, const std::string& name,
                          const std::vector<std::string>& options);
/// The same for a file, which may include its neighbours.
KernelFile analyseKernelFile(const Home& home, const std::string& path, std::vector<std::string> options);

/// The features of a whole run: of the code that it launched, and the work of all its launches.
Features featuresOfTrace(const Home& home, const Trace& trace);

}  // namespace evenkeel
