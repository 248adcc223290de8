#include <algorithm>
#include <cstring>

#include "layer.h"

namespace {

cl_icd_dispatch below;
cl_icd_dispatch own;

}  // namespace

const cl_icd_dispatch& evenkeel::layer::next() { return below; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] cl_int clGetLayerInfo(cl_layer_info name, size_t size, void* value,
                                                                size_t* sizeUsed) {
  constexpr cl_layer_api_version kVersion = CL_LAYER_API_VERSION_100;
  if (name != CL_LAYER_API_VERSION || (value != nullptr && size < sizeof kVersion)) return CL_INVALID_VALUE;
  if (value != nullptr) std::memcpy(value, &kVersion, sizeof kVersion);
  if (sizeUsed != nullptr) *sizeUsed = sizeof kVersion;
  return CL_SUCCESS;
}

extern "C" [[gnu::visibility("default")]] cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target,
                                                             cl_uint* ownEntries,
                                                             const cl_icd_dispatch** table) {
  if (target == nullptr || ownEntries == nullptr || table == nullptr) return CL_INVALID_VALUE;
  *ownEntries = std::min<cl_uint>(entries, sizeof own / sizeof(void*));
  std::memcpy(&below, target, *ownEntries * sizeof(void*));
  own = below;
  evenkeel::layer::hookDeviceChoice(own);
  evenkeel::layer::hookRecording(own);
  *table = &own;
  return CL_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
