#pragma once

#include <dlfcn.h>

namespace evenkeel {

inline constexpr const char* kNvmlLibrary = "libnvidia-ml.so.1";

// The few declarations needed from nvml.h and cuda.h. Every call returns 0 on success.
using NvmlDevice = struct NvmlDeviceTag*;
struct NvmlMemory {
  unsigned long long total = 0;
  unsigned long long free = 0;
  unsigned long long used = 0;
};

/// nvmlProcessInfo_v2_t.
struct NvmlProcess {
  unsigned id = 0;
  unsigned long long memory = 0;  ///< All ones where it is not available.
  unsigned gpuInstance = 0;
  unsigned computeInstance = 0;
};

/// A driver library. It stays loaded, as these do not all survive being unloaded.
class DriverLibrary {
 public:
  explicit DriverLibrary(const char* name) : handle_(::dlopen(name, RTLD_NOW | RTLD_LOCAL)) {}
  explicit operator bool() const { return handle_ != nullptr; }

  /// Returns -1 if this version of the driver lacks the function.
  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(::dlsym(handle_, name));
    return function == nullptr ? -1 : function(arguments...);
  }

 private:
  void* handle_;
};

}  // namespace evenkeel
