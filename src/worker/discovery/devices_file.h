#pragma once

#include <string>
#include <vector>

#include "base/domain/device.h"

namespace evenkeel {

/// Throws an Error that names `path` and the line.
std::vector<Device> parseDevices(std::string text, const std::string& path);
std::vector<Device> readDevices(const std::string& path);

/// A devices.toml that describes these discovered devices.
std::string formatDevices(const std::vector<Device>& devices);

/// Names the devices KIND-0, KIND-1 and so on, in their order.
void nameDevices(std::vector<Device>& devices);

}  // namespace evenkeel
