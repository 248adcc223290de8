#pragma once

#include <string>
#include <vector>

#include "engine/scheduler/policy.h"

namespace evenkeel {

/// The default comes first.
std::vector<std::string> policyNames();
/// Throws an Error, naming the nearest policy, for an unknown name.
std::unique_ptr<Policy> makePolicy(const std::string& name);

}  // namespace evenkeel
